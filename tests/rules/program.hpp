// A made-up program for the rules' tests: its calls go straight to a Checker, and no CUDA is involved.
#pragma once

#include <gmock/gmock.h>

#include <cstring>

#include "checker/checker.hpp"
#include "ptx/program.hpp"

namespace cuvet {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Program : public testing::Test, private World, private Sink {
 public:
  // A stack id stands for a source line. Every call is on a new line, unless `at` says otherwise.
  Program& at(unsigned line);
  // The next call's result is tested by the code after it.
  Program& checked();

  Address allocate(Allocation::Kind kind, Bytes size, std::string name = "");
  Address device_alloc(Bytes size) { return allocate(Allocation::Kind::device, size); }
  Address host_alloc(Bytes size, HostObject::Kind kind = HostObject::Kind::heap, std::string name = "");

  void copy(Copy event, int result = 0);
  void upload(Address to, Address from, Bytes size, int result = 0) {
    copy({{}, {to, Claim::device}, Side{from, Claim::host}, size}, result);
  }
  void download(Address to, Address from, Bytes size, int result = 0) {
    copy({{}, {to, Claim::host}, Side{from, Claim::device}, size}, result);
  }
  void memset(Address to, Bytes size, int result = 0) { copy({{}, {to, Claim::device}, {}, size}, result); }

  // Every parameter is one word. An empty `mangled` name gives a kernel whose types are unknown.
  std::shared_ptr<Kernel> kernel(const std::string& mangled, std::size_t parameters);
  // A kernel with PTX. Its parameters, all 64-bit, are in %a0, %a1...; %i is the thread's index in the grid, and %x0
  // to %x7, %f0, %d0 and %p0 are free.
  std::shared_ptr<Kernel> compiled(const std::string& mangled, std::size_t parameters, const std::string& body);
  // out[i] = in[i], for floats.
  std::shared_ptr<Kernel> copier() {
    return compiled(
        "_Z4copyPfPKf", 2,
        "mad.lo.u64 %x0, %i, 4, %a0; mad.lo.u64 %x1, %i, 4, %a1; ld.global.f32 %f0, [%x1]; st.global.f32 [%x0], %f0;");
  }
  // As debug information would give it: the first parameter is this struct, or points to it.
  void give_type(const Kernel& k, const std::string& name, Bytes size,
                 const std::vector<std::pair<Field, Type>>& fields, bool by_value = false);
  // A host block that holds these words.
  Address host_words(const std::vector<Address>& words);
  void free(Address start, std::string_view call = "cudaFree");

  void launch(const std::shared_ptr<Kernel>& k, std::vector<Address> arguments, Configuration c = {}, int result = 0);

  void launch(Launch event, int result = 0);

  // A launch that is captured, as the node that it becomes.
  GraphKernel record(const std::shared_ptr<Kernel>& k, const std::vector<Address>& arguments, Configuration c = {});
  Handle instantiate(GraphContents contents);
  void launch_graph(Handle executable);

  // The newest launch, which was instrumented, logs an access of 4 bytes on a line of its kernel. The object is the
  // buffer that `pointer` lies in.
  static FailedAccess access_at(Address address, PointerOrigin origin, unsigned line = 21);
  void log(FailedAccess access, Address pointer);
  void log(FailedAccess access);

  // The same for --thorough. Thread 1 logs it, and thread 33 is the other. A site is a line, negative for a write.
  void log(FailedCheck::Kind kind, int site, int other, PointerOrigin origin = {}, Address address = Address{0x400});

  void tell(const auto& event) {
    checker.on(event, thread);
    examine_pairs();
  }
  void fail(std::string_view name, int code, Api api = Api::runtime);
  void get_last_error(int code) { tell(event::LastErrorFetched{checked().next_call("cudaGetLastError"), code}); }
  void synchronize() { tell(event::ContextFinished{stream.context, checker.now()}); }
  void fault(int code = status::illegal_address) { checked().fail("cudaDeviceSynchronize", code); }

  // What has been written so far, each as "level[rule]@line message | details | notes | help". A line in a kernel is
  // "#line".
  [[nodiscard]] std::vector<std::string> written(Level lowest = Level::warning) const;
  // The same once the program has ended, without notes.
  std::vector<std::string> findings(int exit_status = 0);
  // How often the first finding that was written has occurred.
  [[nodiscard]] std::uint64_t count_of_first() const;

  Call next_call(std::string_view name, Api api = Api::runtime);

  // A test's own constructor would come too late to set these.
  Options options = [] {
    Options chosen;
    chosen.enabled = {"leak", "launch-queue-full"};
    return chosen;
  }();
  Checker checker{options, *this, *this};
  ThreadState thread;
  static constexpr Handle own_context{0xc0};
  Stream stream{own_context};
  Limits device = h100();
  bool hmm = false;
  bool executes = true;
  bool instruments = false;
  std::uint64_t rehearsals = 0;
  // As --level and --disable would. A suppression of every finding of a rule is the same.
  std::map<Rule, Level> levels;
  std::set<std::string> without_asserts;  // mangled names
  std::uint64_t markers_passed = 0;
  std::map<Address, Blob> host_bytes;               // by the start of a read
  std::vector<std::pair<Gap, std::uint64_t>> gaps;  // with their counts

 private:
  struct Entry {
    Finding finding;
    std::uint64_t count = 0;
    LevelsAtExit at_exit = {};
    bool written = false;
  };

  static Limits h100();
  Entry& entry(FindingId id) { return entries_.at(static_cast<std::size_t>(id) - 1); }

  std::optional<Allocation> ask_driver(Address address) override;
  std::optional<Limits> limits(const Launch&) override { return device; }
  bool device_reaches_host() override { return hmm; }
  bool host_reaches_managed() override { return true; }
  bool has_passed(Marker marker) override { return marker.number <= markers_passed; }
  bool kernels_execute() override { return executes; }
  Blob read(Address address, Bytes size) override;
  Signature layout_of(Address) override { return {}; }
  bool may_assert(const Kernel& k) override { return !without_asserts.contains(k.mangled_name); }
  Rehearsal rehearse(const Kernel& k, const LaunchInput& input) override;
  Mapping mapping(Address address) override;
  std::optional<HostObject> host_object(Address address, StackId running, bool confirm) override;
  std::string demangle(const std::string& name) override { return name; }
  ResultUse result_use(StackId call) override { return checked_.contains(call) ? ResultUse::used : ResultUse::dropped; }
  KernelFacts read_facts(const Kernel& k, StackId launch) override;

  FindingId draft(const Finding& finding) override;
  void count(FindingId id) override { ++entry(id).count; }
  void set_levels_at_exit(FindingId id, LevelsAtExit at_exit) override { entry(id).at_exit = at_exit; }
  void publish(FindingId id, Level level) override;
  void add_note(FindingId id, const Note& note) override { entry(id).finding.notes.push_back(note); }
  Level reported_level(FindingId id, Level level) override;
  GapId gap(const Gap& given) override;
  void count(GapId id) override { ++gaps.at(static_cast<std::size_t>(id) - 1).second; }

  void run(const auto& launch);
  void examine_pairs();

  unsigned line_ = 1;
  std::uint64_t next_device_ = 0x7f00'0000'0000, next_host_ = 0x5500'0000'0000, kernels_ = 0, tickets_ = 0, graphs_ = 0;
  std::set<StackId> checked_;
  std::vector<HostObject> host_;
  std::map<Address, Allocation> driver_;
  std::map<Handle, ptx::Program> sources_;
  std::vector<Entry> entries_;
};

inline const Type a_float{Type::Kind::scalar, "float", 4, no_type, {}, true},
    a_double{Type::Kind::scalar, "double", 8, no_type, {}, true};
inline const Type an_int{Type::Kind::scalar, "int", 4}, a_pointer{Type::Kind::pointer, "float*", 8};

inline PointerOrigin argument(Bytes number) {
  return {PointerOrigin::Kind::argument, MemorySpace::global, 8 * (number - 1)};
}
inline PointerOrigin shared_array(std::string name) {
  return {PointerOrigin::Kind::variable, MemorySpace::shared, 0, std::move(name)};
}
inline const PointerOrigin loaded_pointer{PointerOrigin::Kind::loaded};

// One finding whose text has all these parts.
template <class... Parts>
auto OneFinding(Parts... parts) {
  return ElementsAre(AllOf(HasSubstr(parts)...));
}

}  // namespace cuvet
