#include "tests/fuzz/targets.hpp"

#include <fatbinary_section.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "common/process.hpp"
#include "model/pointer_arguments.hpp"

namespace cuvet {
namespace {

using testing::ElementsAre;

Blob built(const std::string& name) {
  const std::string bytes = read_file(BINARY_DIR "/samples/" + name);
  return {bytes.begin(), bytes.end()};
}

Blob sample(const std::string& kind) { return built("sample." + kind); }

constexpr std::uint64_t first = 0x7f00'0000'0000, second = 0x7f10'0000'0000, third = 0x7f20'0000'0000;

// The same kernels with PTX beside the cubin, with PTX for an older device, and with only the copy that -G leaves.
class DeviceCode : public testing::TestWithParam<const char*> {
 protected:
  // The highest address of each access that the last thread certainly makes.
  std::vector<std::uint64_t> reached(const char* kernel, std::vector<std::uint64_t> words,
                                     std::vector<KnownBytes> memory = {}) {
    Blob arguments(total_size(code.function(kernel)->slots()));
    std::memcpy(arguments.data(), words.data(), arguments.size());
    std::vector<std::uint64_t> result;
    for (const RehearsedAccess& access :
         ptx::rehearse(code, kernel, {{}, {128}, 0, arguments, std::move(memory)}).accesses) {
      if (access.exact && access.thread == RehearsedAccess::Thread::last) result.push_back(raw(access.highest));
    }
    return result;
  }

  const Blob bytes = sample(GetParam());
  DeviceImage image{{bytes}};
  const ptx::Program& code = *image.ptx_for(90);
};

INSTANTIATE_TEST_SUITE_P(Builds, DeviceCode, testing::Values("fatbin", "lz4.fatbin", "debug.fatbin"));

TEST_P(DeviceCode, TheCubinGivesEachKernelsResources) {
  const ModuleCode module = image.describe(90);
  const auto kernel =
      std::find_if(module.kernels.begin(), module.kernels.end(), [](auto& k) { return k.name == "by_value"; });
  ASSERT_NE(kernel, module.kernels.end());
  EXPECT_EQ(total_size(kernel->slots), 24);
  EXPECT_EQ(kernel->shared, 512);
  EXPECT_EQ(kernel->max_threads, 128);
  EXPECT_GT(kernel->registers, 0);
  EXPECT_EQ(image.describe(75).state, ModuleCode::State::no_code_for_device);
}

TEST_P(DeviceCode, FlowNeverAcquitsAPointerThatIsUsed) {
  EXPECT_TRUE(may_use(ptx::analyse_flow(code, "by_value").flow.value(), {"", {0}}));
  EXPECT_TRUE(may_use(ptx::analyse_flow(code, "indexed").flow.value(), {"", {16}}));
  EXPECT_TRUE(may_use(ptx::analyse_flow(code, "nested").flow.value(), {"", {0, 0}}));
}

TEST_P(DeviceCode, RehearsalFollowsCallsCopiesAndKnownBytes) {
  EXPECT_THAT(reached("by_value", {first, second, 100}), ElementsAre(first + 99 * sizeof(float)));
  EXPECT_THAT(reached("indexed", {first, first, second, first, 2}), ElementsAre(second + 127 * sizeof(float)));
  const std::array<std::uint64_t, 3> view = {third, 0, 5};
  const auto* start = reinterpret_cast<const std::uint8_t*>(view.data());
  EXPECT_THAT(reached("nested", {first, second}, {{Address{first}, {start, start + sizeof view}}}),
              testing::Contains(third + 20));
}

TEST_P(DeviceCode, RehearsalGoesOnPastWhatItCannotDecide) {
  EXPECT_THAT(reached("after_long_loop", {first, 2'000'000}), ElementsAre(first + 127 * sizeof(unsigned)));
  EXPECT_THAT(reached("behind_data", {first, second, third}), ElementsAre(first, third));
}

TEST(OptimisedCode, FlowAcquitsFieldsThatAreNeverUsed) {
  const Blob bytes = sample("ptx");
  const ptx::Program code(std::string(bytes.begin(), bytes.end()));
  EXPECT_FALSE(may_use(ptx::analyse_flow(code, "by_value").flow.value(), {"", {8}}));
  EXPECT_FALSE(may_use(ptx::analyse_flow(code, "nested").flow.value(), {"", {0, 8}}));
  EXPECT_FALSE(ptx::analyse_flow(code, "nested").flow.value().writes_anywhere);
  EXPECT_FALSE(ptx::analyse_flow(code, "missing").flow);
}

TEST(OptimisedCode, PtxAloneGivesAKernelsResources) {
  const Blob bytes = sample("ptx");
  const ModuleCode module = DeviceImage({bytes}).describe(100);
  EXPECT_EQ(module.state, ModuleCode::State::needs_compiling);
  EXPECT_EQ(module.kernels.at(0).shared, 512);
  EXPECT_EQ(module.kernels.at(0).max_threads, 128);
  EXPECT_THAT(module.variables.at(0).initial, ElementsAre(0, 0, 0x80, 0x3F, 0, 0, 0, 0x40));
}

TEST(Targets, EachDeviceGetsThePtxOfTheCodeThatItRuns) {
  const Blob bytes = built("targets.fatbin");
  DeviceImage image({bytes});
  const auto target = [&image](unsigned device) {
    const auto program = image.ptx_for(device);
    return program != nullptr ? program->modules().at(0)->target().name() : "none";
  };
  EXPECT_EQ(target(89), "none");
  EXPECT_EQ(target(90), "sm_90a");
  EXPECT_EQ(target(103), "sm_100f");
  EXPECT_EQ(target(120), "sm_90");
}

TEST(Targets, SpecificCodeIsRefusedOnOtherDevices) {
  const Blob bytes = built("specific.cubin");
  DeviceImage image({bytes});
  EXPECT_EQ(image.describe(90).state, ModuleCode::State::compiled);
  EXPECT_EQ(image.describe(91).state, ModuleCode::State::no_code_for_device);
  EXPECT_EQ(image.ptx_for(90), nullptr);
}

TEST(Targets, CubinAndPtxAgreeOnBlockSizeAndManagedVariables) {
  const Blob bytes = built("targets.fatbin");
  for (const unsigned device : {90U, 120U}) {
    const ModuleCode module = DeviceImage({bytes}).describe(device);
    const KernelCode& kernel = module.kernels.at(0);
    EXPECT_TRUE(kernel.grid_counts_clusters);
    EXPECT_EQ(kernel.required_block, Dim3{64});
    EXPECT_EQ(kernel.cluster, Dim3{2});
    ASSERT_EQ(module.variables.size(), 2U);
    for (const VariableCode& variable : module.variables) EXPECT_EQ(variable.managed, variable.name == "managed");
  }
}

// The stack of each access that thread 0 makes, as "function file:line < caller file:line".
std::vector<std::string> stacks_in(const ptx::Program& program, const char* kernel) {
  const Rehearsal rehearsal =
      ptx::rehearse(program, kernel, {{}, {}, 0, fuzz::arguments_for(program.function(kernel)->slots())});
  std::vector<std::string> stacks;
  for (const RehearsedAccess& access : rehearsal.accesses) {
    std::vector<std::string> frames;
    for (const Frame& frame : rehearsal.stack_of(access))
      frames.push_back(text("{} {}:{}", frame.function, base_name(frame.file), frame.line));
    stacks.push_back(join(frames, " < "));
  }
  return stacks;
}

TEST(EmbeddedPtx, GetsItsSourceLinesBack) {
  const Blob original = sample("ptx"), cubin = sample("cubin");
  const auto expected = DeviceImage({original}).ptx_for(90),
             restored = DeviceImage({cubin}, read_line_table).ptx_for(90);
  EXPECT_THAT(
      stacks_in(*restored, "inlined"),
      ElementsAre("_Z6secondPKf sample_kernels.cu:23 < inlined sample_kernels.cu:25", "inlined sample_kernels.cu:25"));
  for (const char* kernel : {"by_value", "inlined", "nested", "after_long_loop", "behind_data"})
    EXPECT_EQ(stacks_in(*restored, kernel), stacks_in(*expected, kernel)) << kernel;
}

TEST(LinkedCode, IsReadFromItsPartsOrFromTheLinkedCubinsCopies) {
  const Blob linked = built("linked.cubin"), caller = built("caller.fatbin"), callee = built("callee.fatbin");
  const std::string own = "_Z4peekPKi sample_linked.cu:4 < caller sample_linked.cu:6";
  const std::string called = " sample_linked.cu:8 < _Z6calleePKi sample_linked.cu:10 < caller sample_linked.cu:6";
  EXPECT_THAT(stacks_in(*DeviceImage({linked, {caller, callee}}).ptx_for(90), "caller"),
              ElementsAre(own, "_Z5thirdPKi" + called));
  // The linker loses the names of the second file's inlined functions, and no other may take their place.
  EXPECT_THAT(stacks_in(*DeviceImage({linked}, read_line_table).ptx_for(90), "caller"), ElementsAre(own, called));
}

TEST(LinkedCode, APartBuiltForLinkTimeOptimisationHasItsPtx) {
  const Blob linked = built("linked.cubin"), callee = built("callee_lto.fatbin");
  const auto program = DeviceImage({linked, {callee}}).ptx_for(90);
  EXPECT_EQ(program->modules().size(), 1U);
  EXPECT_NE(program->function("_Z6calleePKi"), nullptr);
}

TEST(ImageInMemory, FollowsTheRuntimesWrapperToThePartsThatWereLinked) {
  const Blob whole = sample("fatbin"), part = built("callee.fatbin");
  const void* parts[] = {part.data(), nullptr};
  const __fatBinC_Wrapper_t wrapper{FATBINC_MAGIC, FATBINC_LINK_VERSION,
                                    reinterpret_cast<const unsigned long long*>(whole.data()), parts};
  const ImageView view = image_in_memory(&wrapper);
  EXPECT_EQ(view.code.size(), whole.size());
  ASSERT_EQ(view.linked_from.size(), 1U);
  EXPECT_EQ(view.linked_from[0].size(), part.size());
  EXPECT_EQ(image_in_memory("//").code.size(), 2U);
}

TEST(DamagedCode, GivesLessAndNeverFails) {
  const std::pair<const char*, std::size_t (*)(ByteView)> readers[] = {
      {"ptx", fuzz::ptx_text}, {"cubin", fuzz::cubin}, {"fatbin", fuzz::fatbin}};
  for (const auto& reader : readers) {
    const Blob whole = sample(reader.first);
    EXPECT_GT(reader.second(whole), 0) << reader.first;
    EXPECT_TRUE(rc::check(reader.first, [&] {
      const auto place = rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, whole.size()));
      Blob damaged = whole;
      for (const std::uint8_t byte : *rc::gen::arbitrary<Blob>()) damaged[*place] = byte;
      if (*rc::gen::arbitrary<bool>()) damaged.resize(*place);
      reader.second(damaged);  // a property fails on an exception
    }));
    EXPECT_EQ(reader.second(Blob(1000, 0xff)), 0);
  }
}

}  // namespace
}  // namespace cuvet
