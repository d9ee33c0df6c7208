#include "rules/legal_pointers.hpp"
#include "rules/rules.hpp"

namespace cuvet::rules {
namespace {

// An access in the units of the program's index, counted from the pointer.
struct Position {
  Bytes unit;
  std::int64_t element;
  std::uint64_t count;  // of elements from the pointer to the object's end
};

Position position_of(const Access& access, const OriginName& name) {
  const Type* type = name.target();
  while (type != nullptr && type->kind == Type::Kind::array) type = name.types.type(type->target);
  const Bytes unit = type != nullptr && type->size != 0 ? type->size : std::max<Bytes>(access.element, 1);
  const bool is_inside = access.pointer && *access.pointer - access.object_start < access.object_size;
  const Address base = is_inside ? *access.pointer : access.object_start;
  const auto offset = static_cast<std::int64_t>(access.address - base), step = static_cast<std::int64_t>(unit);
  return {unit, offset / step - (offset % step < 0 ? 1 : 0), (access.object_end() - base) / unit};
}

// CUDA pads its buffers, so an access just past one is in no other object and cannot fault.
constexpr Bytes buffer_alignment = 512;

const Allocation* buffer_padded_at(Address address, const Rehearsed& launch) {
  const Allocation* buffer = launch.buffer_at(Address{raw(address) / buffer_alignment * buffer_alignment});
  const bool is_padded = buffer != nullptr && buffer->name.empty() && launch.buffer_at(address) == nullptr &&
                         (buffer->is_private() || buffer->kind == Allocation::Kind::managed);
  return is_padded ? buffer : nullptr;
}

bool is_extra_thread(const Access& access, const Position& position, const Configuration& c) {
  const IndexSource& index = access.index;
  if (access.is_before() || !index.thread_index || index.loop_counter || index.loaded_through) return false;
  const std::uint64_t threads = saturating_multiply(c.grid.volume(), c.block.volume());
  return access.space == MemorySpace::global && threads > position.count &&
         static_cast<std::uint64_t>(position.element) < threads;
}

std::string index_advice(const Access& access, const Position& position, const Rehearsed& launch) {
  constexpr std::int64_t wrap = std::int64_t{1} << 32, halo = 4096;
  const IndexSource& index = access.index;
  const bool is_far = std::abs(position.element) >= wrap / 256;
  if (access.is_before() && is_far && (position.count >= wrap / 2 || (index.narrow_product && !index.loaded_through)))
    return "the index has wrapped round in 32 bits: compute it in size_t, from its first factor on";
  if (index.loaded_through) {
    const std::optional<KnownOrigin> source = origin_of(*index.loaded_through);
    const bool is_named = source && index.loaded_through->space != MemorySpace::shared;
    return text("the index is loaded from {}: check its values", is_named ? launch.name(*source).root : "memory");
  }
  if (position.element < wrap && position.element >= wrap - halo && position.count < wrap / 2)
    return "an unsigned index has gone below zero: test it before subtracting from it";
  if (access.is_before()) {
    return index.thread_index && position.element >= -halo
               ? "the first elements have no neighbour before them: skip or clamp them, or allocate a halo"
               : "keep the index from going below zero";
  }
  if (access.kind == PointerOrigin::Kind::dynamic_shared)
    return "the launch's third value is the size of this memory, in bytes: make it larger, or the index smaller";

  const Configuration& c = launch.launch.configuration;
  if (is_extra_thread(access, position, c)) {
    const std::uint64_t threads = saturating_multiply(c.grid.volume(), c.block.volume());
    const bool has_byte_for_each = position.unit > 1 && threads - access.object_size < c.block.volume();
    return has_byte_for_each && threads - position.count >= c.block.volume()
               ? "the buffer has one byte for each thread: multiply its size by sizeof"
               : "stop the extra threads with `if (i < n)`, where n is the number of elements in the buffer";
  }
  if ((index.thread_index || index.loop_counter) && access.distance() >= Bytes{wrap / 2} &&
      access.object_size < Bytes{wrap})
    return "if the buffer is meant to be this large, its size has wrapped round in 32 bits: compute it in size_t";
  if (position.unit > 1 && static_cast<Bytes>(position.element) + 1 == access.object_size)
    return "the buffer has one byte for each element: multiply its size by sizeof";
  return text("{} below {}, or make the {} larger",
              index.loop_counter ? "end the loop while the index is" : "keep the index", number(position.count),
              access.space == MemorySpace::global && access.kind != PointerOrigin::Kind::variable ? "buffer" : "array");
}

Accusation accuse_of_overflow(const Access& access, const Allocation* buffer, const Rehearsed& launch) {
  const OriginName name = pointer_name(access, launch);
  const Position position = position_of(access, name);
  const bool is_indirect = access.kind == PointerOrigin::Kind::loaded || access.kind == PointerOrigin::Kind::unknown;
  const std::string object = !is_indirect        ? name.root
                             : buffer != nullptr ? launch.evidence.describe(*buffer)
                                                 : "a buffer of " + bytes(access.object_size);
  const std::string where = access.starts_inside()   ? "across the end"
                            : access.is_before()     ? bytes(access.distance()) + " before the start"
                            : access.distance() == 0 ? "just past the end"
                                                     : bytes(access.distance()) + " past the end";
  Finding finding = finding_at(Rule::buffer_overflow, access, launch,
                               text("{} {} {} of {}", launch.kernel(), verb(access), where, object));
  // A wide read that begins inside may mean to ignore the rest.
  if (access.starts_inside() && !access.writes) finding.level = Level::warning;

  // Triton's pointers have no type, and a vector's size is not that of an element.
  const bool is_tensors_vector =
      buffer != nullptr && buffer->is_tensor() && name.target() == nullptr && position.unit > 8;
  const std::string who = text("{} {}", thread_name(access.site), verb(access));
  if (access.kind == PointerOrigin::Kind::dynamic_shared && access.basis == Access::Basis::foreseen) {
    finding.message = text("{} uses more extern __shared__ memory than its launch gives it", launch.kernel());
    finding.details.push_back(text("its threads use at least {}, and it is given {}",
                                   bytes(raw(access.address) + access.size), number(access.object_size)));
  } else if (access.starts_inside() || access.kind == PointerOrigin::Kind::local || is_tensors_vector) {
    // Local arrays lie in one piece, so their elements cannot be counted.
    finding.details.push_back(text("{} {} at offset {} of {}; the size is {}", who, bytes(access.size),
                                   static_cast<std::int64_t>(access.address - access.object_start), name.text,
                                   bytes(access.object_size)));
  } else {
    finding.details.push_back(text("{} element {}{} of {}, which has {}", who, position.element < 0 ? "-" : "",
                                   number(static_cast<Bytes>(std::abs(position.element))), name.text,
                                   number(position.count)));
  }
  const Allocation* neighbour =
      access.space == MemorySpace::global && !access.starts_inside() ? launch.buffer_at(access.address) : nullptr;
  if (buffer != nullptr && buffer->allocated_at != StackId::none)
    finding.notes.push_back(
        {text("the {} was allocated here, {}", buffer->noun(), bytes(buffer->size)), buffer->allocated_at});
  if (neighbour != nullptr && !neighbour->is_pool_block())
    finding.notes.push_back(
        {text("the access lands in {}", launch.evidence.describe(*neighbour)), neighbour->allocated_at});
  finding.help = access.kind == PointerOrigin::Kind::local && !access.index.loaded_through
                     ? "keep the index inside the array, or make the array larger"
                     : index_advice(access, position, launch);
  if (is_tensors_vector) finding.help = "mask the elements that lie outside it, or make it larger";

  const bool is_in_padding = access.starts_inside() || (access.space == MemorySpace::global &&
                                                        buffer_padded_at(access.address, launch) != nullptr);
  return {.finding = std::move(finding),
          .buffer = buffer,
          .may_fault = neighbour == nullptr && !is_in_padding,
          .is_extra_thread = is_extra_thread(access, position, launch.launch.configuration)};
}

}  // namespace

AccessVerdict buffer_overflow(const Access& access, const Rehearsed& launch) {
  if (access.basis == Access::Basis::pointer_only || access.is_inside()) return {};
  if (!access.has_object()) {
    const Allocation* buffer = buffer_padded_at(access.address, launch);
    if (buffer == nullptr) return {};
    Access placed = access;
    std::tie(placed.object_start, placed.object_size) = std::tie(buffer->start, buffer->size);
    return accuse_of_overflow(placed, buffer, launch);
  }

  const bool is_in_table = access.space == MemorySpace::global || access.space == MemorySpace::constant;
  const Allocation* buffer = is_in_table ? launch.buffer_at(access.object_start) : nullptr;
  // These may be parts of something larger.
  using Kind = Allocation::Kind;
  if (buffer != nullptr &&
      (buffer->kind == Kind::graph || buffer->kind == Kind::mapped || buffer->kind == Kind::registered))
    return {};
  // Frameworks update an element of one or two bytes by an atomic operation on the word around it.
  if (buffer != nullptr && buffer->is_tensor() && access.starts_inside() && access.size == 4) return {};
  if (!access.starts_inside() && may_mean_other_memory(access, launch)) return {};
  return accuse_of_overflow(access, buffer, launch);
}

Finding guard_overwritten(const Allocation& buffer, Bytes distance, bool beyond_guard,
                          const std::vector<const PastLaunch*>& launches, StackId seen_at, const Evidence& evidence) {
  const std::string who =
      launches.size() == 1 ? evidence.kernel_name(*launches[0]->kernel, launches[0]->stack) : "a kernel";
  Finding finding{.rule = Rule::buffer_overflow,
                  .stack = launches.empty() ? seen_at : launches[0]->stack,
                  .message = text("{} wrote {}{} past the end of {}", who, beyond_guard ? "at least " : "",
                                  bytes(distance), evidence.describe(buffer)),
                  .help = "check the kernel's largest index against the buffer's size, which is in bytes"};
  if (!launches.empty()) evidence.blame(finding, evidence.model.timeline.launch_of(*launches[0]));
  for (const PastLaunch* launch : launches) {
    const std::string kernel = evidence.kernel_name(*launch->kernel, launch->stack);
    if (launch == launches[0])
      finding.details.push_back(text("{} was launched as {}", kernel, describe(launch->configuration)));
    if (launch != launches[0])
      finding.notes.push_back(
          {text("it may instead have been {}, which also ran since the last check", kernel), launch->stack});
  }
  note_origin(finding, buffer);
  return finding;
}

}  // namespace cuvet::rules
