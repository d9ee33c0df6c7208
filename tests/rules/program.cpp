#include "tests/rules/program.hpp"

#include "inspect/demangle.hpp"

namespace cuvet {

Limits Program::h100() {
  Limits limits;
  limits.device = "H100";
  limits.grid = {0x7fffffff, 65535, 65535};
  limits.block = {1024, 1024, 64};
  limits.device_threads = limits.kernel_threads = 1024;
  limits.registers = 32;
  limits.block_registers = 65536;
  limits.dynamic_shared = 49152;
  limits.opt_in_shared = 232448;
  limits.max_local = 524288;
  limits.max_parameters = 32764;
  limits.supports_clusters = true;
  limits.max_cluster = 8;
  limits.multiprocessors = 132;
  limits.resident_blocks = 8;
  return limits;
}

Program& Program::at(unsigned line) {
  line_ = line;
  return *this;
}

Program& Program::checked() {
  checked_.insert(StackId{line_});
  return *this;
}

Call Program::next_call(std::string_view name, Api api) { return {name, api, StackId{line_++}}; }

Address Program::allocate(Allocation::Kind kind, Bytes size, std::string name) {
  const Address start{std::exchange(next_device_, next_device_ + (size + 511) / 512 * 512)};
  checker.model().memory.add({kind, start, size, next_call("cudaMalloc").stack, {}, std::move(name)});
  return start;
}

Address Program::host_alloc(Bytes size, HostObject::Kind kind, std::string name) {
  const Address start{std::exchange(next_host_, next_host_ + size + 16)};
  host_.push_back(
      {kind, start, size, std::move(name), "", kind == HostObject::Kind::heap ? StackId{line_++} : StackId::none});
  return start;
}

void Program::copy(Copy event, int result) {
  event.call = next_call(event.from ? "cudaMemcpy" : "cudaMemset");
  event.stream = stream;
  checker.copies().before(event, thread);
  checker.copies().after(event, result, checker.model().timeline.now(), thread);
  if (result != 0) checker.failed({event.call, result}, thread);
}

std::shared_ptr<Kernel> Program::kernel(const std::string& mangled, std::size_t parameters) {
  auto result = std::make_shared<Kernel>();
  result->handle = Handle{0x1000 + kernels_++};
  result->mangled_name = mangled.empty() ? "plain" : mangled;
  for (std::size_t i = 0; i < parameters; ++i) result->slots.push_back({8 * i, 8});
  return result;
}

void Program::launch(const std::shared_ptr<Kernel>& k, std::vector<Address> arguments, Configuration c, int result) {
  const Launch event{next_call("cudaLaunchKernel"),
                     k,
                     c,
                     stream,
                     {reinterpret_cast<const std::uint8_t*>(arguments.data()), 8 * arguments.size()}};
  checker.launches().launched(event, result, false, thread);
  if (result != 0) checker.failed({event.call, result}, thread);
}

void Program::fail(std::string_view name, int code, Api api) { checker.failed({next_call(name, api), code}, thread); }

std::vector<std::string> Program::written() const {
  std::vector<std::string> result;
  for (const Entry& e : entries_) {
    const Finding& f = e.finding;
    if (!e.written || f.level == Level::note) continue;
    std::vector<std::string> parts = {
        text("{}[{}]@{} {}", name_of(f.level), f.rule, static_cast<unsigned>(f.stack), f.message)};
    parts.insert(parts.end(), f.details.begin(), f.details.end());
    for (const Note& note : f.notes) parts.push_back(text("{}@{}", note.message, static_cast<unsigned>(note.stack)));
    parts.push_back(f.help);
    result.push_back(join(parts, " | "));
  }
  return result;
}

std::vector<std::string> Program::findings(int exit_status) {
  for (std::uint32_t id = 1; id <= entries_.size(); ++id) {
    const Fate fate = entry(FindingId{id}).fate;
    publish(FindingId{id}, exit_status == 0 ? fate.on_success : fate.on_failure);
  }
  return written();
}

std::optional<Allocation> Program::ask_driver(Address address) {
  const Allocation* known = checker.model().memory.find(address);
  if (known == nullptr) return {};
  using Kind = Allocation::Kind;
  return Allocation{known->is_on_host()            ? Kind::pinned
                    : known->kind == Kind::managed ? Kind::managed
                                                   : Kind::device,
                    known->start, known->size};
}

Mapping Program::mapping(Address address) {
  return raw(address) >> 40 == 0x55 ? Mapping::host : raw(address) >> 40 == 0x7f ? Mapping::other : Mapping::none;
}

std::optional<HostObject> Program::host_object(Address address, StackId, bool) {
  const auto found =
      std::find_if(host_.begin(), host_.end(), [address](const HostObject& o) { return o.holds(address); });
  return found != host_.end() ? std::optional(*found) : std::nullopt;
}

Signature Program::read_signature(const Kernel& k, StackId) { return signature_from_name(k.mangled_name); }

FindingId Program::draft(const Finding& finding) {
  entries_.push_back({finding});
  return static_cast<FindingId>(entries_.size());
}

void Program::publish(FindingId id, Level level) {
  if (level != Level::none && !std::exchange(entry(id).written, true)) entry(id).finding.level = level;
}

}  // namespace cuvet
