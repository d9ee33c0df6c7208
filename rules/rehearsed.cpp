#include "rules/rehearsed.hpp"

#include <set>

#include "model/pointer_arguments.hpp"

namespace cuvet {
namespace {

constexpr std::size_t max_buffers = 128;

// Gathers the bytes that are known of the buffers that the launch can reach.
class Gatherer {
 public:
  Gatherer(LaunchInput& input, bool is_now, const Evidence& evidence)
      : input_(input), is_now_(is_now), evidence_(evidence) {}

  void add(const Allocation* allocation, Address pointer, bool followed) {
    if (allocation == nullptr || visited_.size() == max_buffers || !visited_.insert(pointer).second) return;
    const Memory& memory = evidence_.model.memory;
    if (!allocation->is_private()) return followed ? add_from_host(*allocation, pointer) : void();
    // Later, a copy may have replaced what the launch saw.
    if (allocation->contents == nullptr || !is_now_) return;
    for (const auto& [offset, upload] : allocation->contents->uploads) {
      input_.memory.push_back(
          {allocation->start + offset, upload.bytes, !memory.is_untouched_since(*allocation, upload.at)});
      for (const auto& [place, inner] : followed ? upload.pointers : decltype(upload.pointers)())
        add(memory.find(inner), inner, true);
    }
  }

 private:
  // Managed and pinned memory are filled in by plain stores. They are looked at only for the pointers in them, and
  // only while nothing but the host can have written them.
  void add_from_host(const Allocation& allocation, Address pointer) {
    const Memory& memory = evidence_.model.memory;
    const bool copied_into = allocation.contents != nullptr && allocation.contents->written.pieces() != 0;
    const bool readable = allocation.is_on_host() ||
                          (allocation.kind == Allocation::Kind::managed && evidence_.world.host_reaches_managed());
    if (!is_now_ || !readable || evidence_.model.has_host_functions || copied_into ||
        !memory.is_untouched_since(allocation, allocation.born))
      return;
    const Blob bytes = evidence_.world.read(pointer, std::min(Upload::max_bytes, allocation.end() - pointer));
    input_.memory.push_back({pointer, bytes});
  }

  LaunchInput& input_;
  bool is_now_;
  const Evidence& evidence_;
  std::set<Address> visited_;
};

}  // namespace

LaunchInput launch_input(const Launch& launch, bool is_now, const Evidence& evidence) {
  const Configuration& c = launch.configuration;
  LaunchInput input{c.grid, c.block, c.shared, {launch.arguments.begin(), launch.arguments.end()}};
  const std::optional<Flow>& flow = evidence.world.facts(*launch.kernel, launch.call.stack).flow;
  if (!flow) return input;
  Gatherer gatherer(input, is_now, evidence);
  for (const PointerArgument& argument : pointer_arguments(*flow, *launch.kernel)) {
    const Allocation* target = target_of(argument, launch, evidence.model.memory);
    if (target == nullptr) continue;
    if (!argument.symbol.empty()) input.symbols.emplace_back(argument.symbol, target->start);
    gatherer.add(target, argument.symbol.empty() ? word_at(launch.arguments, argument.offset) : target->start,
                 argument.followed);
  }
  return input;
}

std::optional<KnownOrigin> origin_of(const PointerOrigin& origin) {
  if (origin.kind == PointerOrigin::Kind::argument) return KnownOrigin{"", {origin.offset}};
  if (origin.kind == PointerOrigin::Kind::variable && !origin.name.empty()) return KnownOrigin{origin.name};
  return {};
}

Rehearsed::Rehearsed(const Launch& given, bool is_now, Rehearsal rehearsal, const Evidence& known)
    : launch(given),
      evidence(known),
      when(known.model.memory.now()),
      running(is_now ? given.call.stack : StackId::none),
      rehearsal_(std::move(rehearsal)) {}

const Rehearsal& Rehearsed::rehearsal() const {
  if (!rehearsal_) {
    const bool has_code = evidence.world.facts(*launch.kernel, launch.call.stack).flow.has_value();
    rehearsal_ =
        has_code ? evidence.world.rehearse(*launch.kernel, launch_input(launch, false, evidence)) : Rehearsal();
  }
  return *rehearsal_;
}

Access Rehearsed::access_of(const RehearsedAccess& foreseen) const {
  using Kind = PointerOrigin::Kind;
  const KnownOrigin& origin = foreseen.origin;
  const bool is_loaded = origin.offsets.size() > (origin.symbol.empty() ? 1 : 0);
  Access access{.basis = foreseen.exact ? Access::Basis::foreseen : Access::Basis::pointer_only,
                .address = foreseen.first,
                .size = foreseen.width,
                .writes = foreseen.writes,
                .alignment = std::max<Bytes>(foreseen.alignment, 1),
                .element = foreseen.float_size != 0 ? foreseen.float_size : foreseen.width,
                .kind = is_loaded               ? Kind::loaded
                        : origin.symbol.empty() ? Kind::argument
                                                : Kind::variable,
                .origin = origin,
                .pointer = foreseen.pointer,
                .index = {.loop_counter = foreseen.lowest != foreseen.highest},
                .site = {{}, foreseen.block_index, foreseen.thread_index}};
  if (const Allocation* buffer = home(foreseen)) {
    std::tie(access.object_start, access.object_size) = std::tie(buffer->start, buffer->size);
    if (foreseen.lowest < buffer->start) {
      access.address = foreseen.lowest;
    } else if (foreseen.highest + foreseen.width > buffer->end()) {
      access.address = foreseen.highest;
    }
  }
  // Most accesses are in order, and need no more.
  if (access.is_inside() && raw(access.address) % access.alignment == 0) return access;
  access.index.thread_index = stride(foreseen) != 0;
  access.site.stack = rehearsal().stack_of(foreseen);
  return access;
}

std::vector<Access> Rehearsed::foreseen_accesses() const {
  std::vector<Access> accesses;
  // A rehearsal gives only how far its threads reach into dynamic shared memory.
  if (const Bytes used = rehearsal().dynamic_shared; used > launch.configuration.shared) {
    accesses.push_back({.space = MemorySpace::shared,
                        .address = Address{used - 1},
                        .size = 1,
                        .kind = PointerOrigin::Kind::dynamic_shared,
                        .object_size = launch.configuration.shared});
  }
  for (const RehearsedAccess& foreseen : rehearsal().accesses) accesses.push_back(access_of(foreseen));
  return accesses;
}

Access Rehearsed::access_of(const FailedAccess& logged) const {
  const AccessSite& site = logged.site;
  const bool is_argument = logged.origin.kind == PointerOrigin::Kind::argument;
  const bool has_value = is_argument && logged.origin.offset + sizeof(Address) <= launch.arguments.size();
  return {.basis = Access::Basis::logged,
          .space = logged.origin.space,
          .address = logged.address,
          .size = logged.size,
          .writes = site.writes,
          .alignment = site.alignment,
          .element = site.element,
          .kind = logged.origin.kind,
          .origin = origin_of(logged.origin),
          .pointer = has_value ? std::optional(word_at(launch.arguments, logged.origin.offset)) : std::nullopt,
          .object_start = logged.object_start,
          .object_size = logged.object_size,
          .index = site.index,
          .site = {site.stack, logged.block, logged.thread}};
}

const Allocation* Rehearsed::buffer_at(Address address) const {
  const Memory& memory = evidence.model.memory;
  if (const Allocation* live = memory.find(address)) return live;
  const Freed* freed = memory.find_freed(address);
  return freed != nullptr && freed->when > when ? &freed->allocation : nullptr;
}

bool Rehearsed::uses(const KnownOrigin& origin, Address start, Bytes size) const {
  return std::any_of(rehearsal().accesses.begin(), rehearsal().accesses.end(), [&](const RehearsedAccess& a) {
    return a.exact && (a.first - start < size || a.lowest - start < size || a.highest - start < size) &&
           a.origin == origin;
  });
}

// `p + (b - a)` comes from two pointers, and a rehearsal may name the wrong one.
bool Rehearsed::walks_other_argument(const RehearsedAccess& access, const Allocation& buffer) const {
  bool is_argument = false;
  for (Bytes at = 0; at < launch.arguments.size(); at += 8)
    is_argument = is_argument || buffer.holds(word_at(launch.arguments, at));
  return is_argument && stride(access) != 0 &&
         std::none_of(rehearsal().accesses.begin(), rehearsal().accesses.end(), [&](const RehearsedAccess& a) {
           return a.instruction == access.instruction && a.origin == access.origin && !buffer.holds(a.first);
         });
}

const Allocation* Rehearsed::home(const RehearsedAccess& access) const {
  const Allocation* holder = buffer_at(access.pointer);
  if (!access.exact || (holder != nullptr && holder->holds(access.first))) return holder;
  // No pointer means the part of a pool that is in no tensor.
  if (const Allocation* used = buffer_at(access.first);
      holder != nullptr && holder->is_tensor() && used != nullptr && used->is_pool_block())
    return holder;
  if (const Allocation* mirror = buffer_at(access.first); mirror != nullptr && walks_other_argument(access, *mirror))
    return mirror;
  if (holder != nullptr && uses(access.origin, holder->start, holder->size)) return holder;
  const Allocation* ended = buffer_at(Address{raw(access.pointer) - 1});
  if (ended != nullptr && access.highest < access.pointer && ended->end() == access.pointer) return ended;
  const Allocation* used = buffer_at(access.first);
  return used != nullptr ? used : holder;
}

Bytes Rehearsed::stride(const RehearsedAccess& access) const {
  const auto in = [&](RehearsedAccess::Thread thread) {
    return std::find_if(rehearsal().accesses.begin(), rehearsal().accesses.end(), [&](const RehearsedAccess& a) {
      return a.exact && a.thread == thread && a.instruction == access.instruction && a.origin == access.origin;
    });
  };
  const auto first = in(RehearsedAccess::Thread::first), second = in(RehearsedAccess::Thread::second);
  return first != rehearsal().accesses.end() && second != rehearsal().accesses.end() && second->first > first->first
             ? second->first - first->first
             : 0;
}

}  // namespace cuvet
