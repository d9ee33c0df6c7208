#include "tests/rules/program.hpp"

#include "binary/demangle.hpp"
#include "ptx/analysis/flow.hpp"
#include "ptx/analysis/rehearsal.hpp"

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

Call Program::next_call(std::string_view name, Api api) {
  static const std::map<std::string_view, CallKind> kinds = {
      {"cudaLaunchKernel", CallKind::launch},      {"cuLaunchKernel", CallKind::launch},
      {"cudaGraphLaunch", CallKind::graph_launch}, {"cudaMemcpy", CallKind::copy},
      {"cudaMemcpyAsync", CallKind::copy},         {"cudaMemset", CallKind::copy},
      {"cudaMalloc", CallKind::allocation},        {"cudaStreamCreate", CallKind::creation},
      {"cudaDeviceReset", CallKind::reset}};
  return {name, api, StackId{line_++}, kinds.contains(name) ? kinds.at(name) : CallKind::other};
}

Address Program::allocate(Allocation::Kind kind, Bytes size, std::string name) {
  const Address start{std::exchange(next_device_, next_device_ + (size + 511) / 512 * 512)};
  const Handle context = kind == Allocation::Kind::symbol ? stream.context : Handle::none;
  tell(event::Allocated{
      {kind, start, size, next_call("cudaMalloc").stack, name.empty() ? own_context : Handle::none, name, context}});
  driver_[start] = {kind, start, size};
  return start;
}

Address Program::host_alloc(Bytes size, HostObject::Kind kind, std::string name) {
  const Address start{std::exchange(next_host_, next_host_ + size + 16)};
  host_.push_back(
      {kind, start, size, std::move(name), "", kind == HostObject::Kind::heap ? StackId{line_++} : StackId::none});
  return start;
}

void Program::copy(Copy event, int result) {
  event.call = next_call(!event.from ? "cudaMemset" : event.asynchronous ? "cudaMemcpyAsync" : "cudaMemcpy");
  event.stream = stream;
  const Sequence began = checker.before(event, thread);
  examine_pairs();
  checker.after(event, result, began, thread);
  if (result == 0 && event.recorded) tell(event::CopyRecorded{event, nullptr, nullptr});
  if (result != 0) tell(Failure{event.call, result, Failure::Caller::program, stream.context});
}

std::shared_ptr<Kernel> Program::kernel(const std::string& mangled, std::size_t parameters) {
  auto result = std::make_shared<Kernel>();
  result->handle = Handle{0x1000 + kernels_++};
  result->mangled_name = mangled.empty() ? "plain" : mangled;
  for (std::size_t i = 0; i < parameters; ++i) result->slots.push_back({8 * i, 8});
  return result;
}

std::shared_ptr<Kernel> Program::compiled(const std::string& mangled, std::size_t parameters, const std::string& body) {
  std::vector<std::string> declarations;
  std::string loads;
  for (std::size_t i = 0; i < parameters; ++i) {
    declarations.push_back(text(".param .u64 p{}", i));
    loads += text("ld.param.u64 %a{0}, [p{0}]; ", i);
  }
  auto result = kernel(mangled, parameters);
  sources_.try_emplace(result->handle, text(R"(.version 9.0 .target sm_90 .address_size 64
      .extern .shared .b8 tile[]; .entry k({}) {{
      .reg .b64 %a<8>, %x<8>, %i; .reg .b32 %r<4>; .reg .f32 %f0; .reg .f64 %d0; .reg .pred %p0; {}
      mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x; mad.lo.u32 %r3, %r0, %r1, %r2; cvt.u64.u32 %i, %r3;
      {} ret; }})",
                                            join(declarations, ", "), loads, body));
  return result;
}

void Program::give_type(const Kernel& k, const std::string& name, Bytes size,
                        const std::vector<std::pair<Field, Type>>& fields, bool by_value) {
  facts(k, StackId::none);
  Signature& signature = k.facts->signature;
  const auto add = [&signature](const Type& type) {
    signature.types.push_back(type);
    return static_cast<TypeIndex>(signature.types.size() - 1);
  };
  Type record{Type::Kind::record, name, size};
  for (const auto& [field, type] : fields) record.fields.push_back({field.name, field.offset, add(type)});
  signature.parameters.resize(k.slots.size(), no_type);
  signature.parameters[0] = by_value ? add(record) : add({Type::Kind::pointer, name + "*", 8, add(record)});
  signature.has_layouts = true;
}

Address Program::host_words(const std::vector<Address>& words) {
  const Address block = host_alloc(8 * words.size());
  const auto* first = reinterpret_cast<const std::uint8_t*>(words.data());
  host_bytes[block].assign(first, first + 8 * words.size());
  return block;
}

void Program::free(Address start, std::string_view name) {
  const Call call = next_call(name);
  tell(event::Freeing{call, start});
  const auto known = driver_.find(start);
  if (known != driver_.end() && known->second.is_on_host() == (name == "cudaFreeHost"))
    return void(driver_.erase(known));
  tell(event::FreeRefused{call, start, status::invalid_value});
  tell(Failure{call, status::invalid_value, Failure::Caller::program, stream.context});
}

void Program::examine_pairs() {
  const auto by_rehearsal = [this](const Kernel& k, const LaunchInput& input) { return rehearse(k, input); };
  if (!std::exchange(thread.has_unordered_pairs, false)) return;
  for (const UnorderedPair& pair : checker.take_unordered_pairs())
    checker.examined(pair, rules::examine(pair, by_rehearsal));
}

void Program::run(const auto& launch) {
  Checker::Rehearsals wanted = checker.before(launch, thread);
  examine_pairs();
  for (RehearsalRequest& request : wanted) request.result = rehearse(*request.kernel, request.input);
  if (!wanted.empty()) checker.rehearsed(launch, std::move(wanted), thread);
}

void Program::launch(const std::shared_ptr<Kernel>& k, std::vector<Address> arguments, Configuration c, int result) {
  launch({next_call("cudaLaunchKernel"),
          k.get(),
          c,
          stream,
          {reinterpret_cast<const std::uint8_t*>(arguments.data()), 8 * arguments.size()}},
         result);
}

void Program::launch(Launch event, int result) {
  run(event);
  if (instruments) event.ticket = ++tickets_;
  event.marks_writes = instruments;
  checker.after(event, result, thread);
  if (result != 0) tell(Failure{event.call, result, Failure::Caller::program, stream.context});
}

GraphKernel Program::record(const std::shared_ptr<Kernel>& k, const std::vector<Address>& arguments, Configuration c) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(arguments.data());
  GraphKernel node{Handle{0x2000 + line_}, k, c, Blob(first, first + 8 * arguments.size())};
  launch({.call = next_call("cudaLaunchKernel"),
          .kernel = k.get(),
          .configuration = c,
          .arguments = node.arguments,
          .recorded = true});
  if (instruments) node.ticket = tickets_;
  return node;
}

Handle Program::instantiate(GraphContents contents) {
  const Handle executable{0x3000 + graphs_++};
  tell(event::GraphInstantiated{next_call("cudaGraphInstantiate"), executable, std::move(contents)});
  return executable;
}

void Program::launch_graph(Handle executable) {
  const GraphLaunch event{next_call("cudaGraphLaunch"), executable, stream};
  run(event);
  checker.after(event, 0, thread);
}

FailedAccess Program::access_at(Address address, PointerOrigin origin, unsigned line) {
  return {.site = {.stack = {{"k", "k.cu", line}}, .reads = true, .alignment = 4, .element = 4},
          .block = {4, 0, 0},
          .thread = {210, 0, 0},
          .address = address,
          .size = 4,
          .origin = std::move(origin)};
}

void Program::log(FailedAccess access, Address pointer) {
  if (const auto buffer = ask_driver(pointer))
    std::tie(access.object_start, access.object_size) = std::tie(buffer->start, buffer->size);
  log(std::move(access));
}

void Program::log(FailedAccess access) {
  access.launch = tickets_;
  tell(event::AccessFailed{std::move(access)});
}

void Program::log(FailedCheck::Kind kind, int site, int other, PointerOrigin origin, Address address) {
  const auto site_at = [](int line) {
    return AccessSite{{{"k", "k.cu", static_cast<unsigned>(std::abs(line))}}, line > 0, line < 0, 4, 4};
  };
  tell(event::CheckFailed{
      {kind, tickets_, site_at(site), site_at(other), std::move(origin), {2, 0, 0}, {1, 0, 0}, 33, address}});
}

void Program::fail(std::string_view name, int code, Api api) {
  tell(Failure{next_call(name, api), code, Failure::Caller::program, stream.context});
}

std::uint64_t Program::count_of_first() const {
  const auto first = std::find_if(entries_.begin(), entries_.end(), [](const Entry& e) { return e.written; });
  return first != entries_.end() ? first->count : 0;
}

std::vector<std::string> Program::written(Level lowest) const {
  std::vector<std::string> result;
  for (const Entry& e : entries_) {
    const Finding& f = e.finding;
    if (!e.written || f.level < lowest) continue;
    std::vector<std::string> parts = {
        text("{}[{}]@{} {}", name_of(f.level), name_of(f.rule), static_cast<unsigned>(f.stack), f.message)};
    const auto line_of = [](const std::optional<DeviceSite>& site) {
      return site && !site->stack.empty() ? text("#{}", site->stack[0].line) : "";
    };
    parts[0] += line_of(f.device);
    parts.insert(parts.end(), f.details.begin(), f.details.end());
    for (const Note& note : f.notes)
      parts.push_back(text("{}@{}{}", note.message, static_cast<unsigned>(note.stack), line_of(note.device)));
    parts.push_back(f.help);
    result.push_back(join(parts, " | "));
  }
  return result;
}

std::vector<std::string> Program::findings(int exit_status) {
  for (std::uint32_t id = 1; id <= entries_.size(); ++id) {
    const LevelsAtExit at_exit = entry(FindingId{id}).at_exit;
    publish(FindingId{id}, exit_status == 0 ? at_exit.on_success : at_exit.on_failure);
  }
  return written();
}

std::optional<Allocation> Program::ask_driver(Address address) {
  const auto next = driver_.upper_bound(address);
  const Allocation* known = next != driver_.begin() ? &std::prev(next)->second : nullptr;
  if (known == nullptr || !known->holds(address)) return {};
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

KernelFacts Program::read_facts(const Kernel& k, StackId) {
  return {signature_from_name(k.mangled_name),
          sources_.contains(k.handle) ? ptx::analyse_flow(sources_.at(k.handle), "k").flow : std::nullopt};
}

Rehearsal Program::rehearse(const Kernel& k, const LaunchInput& input) {
  ++rehearsals;
  return ptx::rehearse(sources_.at(k.handle), "k", input);
}

Blob Program::read(Address address, Bytes size) {
  Blob known = host_bytes[address];
  known.resize(std::min(known.size(), size));
  return known;
}

FindingId Program::draft(const Finding& finding) {
  entries_.push_back({finding});
  return static_cast<FindingId>(entries_.size());
}

Level Program::reported_level(FindingId id, Level level) {
  const auto chosen = levels.find(entry(id).finding.rule);
  return level == Level::note ? Level::none : chosen != levels.end() && level != Level::none ? chosen->second : level;
}

void Program::publish(FindingId id, Level level) {
  if (level != Level::note) level = reported_level(id, level);
  if (level != Level::none && !std::exchange(entry(id).written, true)) entry(id).finding.level = level;
}

GapId Program::gap(const Gap& given) {
  gaps.emplace_back(given, 1);
  return static_cast<GapId>(gaps.size());
}

}  // namespace cuvet
