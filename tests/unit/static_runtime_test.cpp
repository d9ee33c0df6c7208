#include "inspect/static_runtime.hpp"

#include <gmock/gmock.h>

namespace cuvet {
namespace {

constexpr Address base{0x1000'0000};

// tests/CMakeLists.txt says how each is built.
message::FindStubLauncher::Reply launcher_in(const std::string& build) {
  AddressSpace space;
  space.set_files({{BINARY_DIR "/samples/launches." + build, raw(base), base, base + 0x1000'0000}});
  return find_stub_launcher(space, base + 16);
}

TEST(StaticRuntime, FindsALauncherThatOnlyStubsCall) {
  Binary binary(BINARY_DIR "/samples/launches.stubs");
  const auto launcher = launcher_in("stubs").value_or(message::FindStubLauncher::Launcher());
  ASSERT_GT(launcher.size, 0);
  EXPECT_EQ(binary.symbol_at(launcher.start - base + launcher.size - 1)->name, "cudaLaunchKernel");
  EXPECT_EQ(binary.symbol_at(launcher.get_version - base)->name, "cudaRuntimeGetVersion");
}

TEST(StaticRuntime, AnyOtherWayToItCounts) {
  for (const char* build : {"call", "address", "table", "fixed_address", "fixed_table", "large_model", "stripped"}) {
    ASSERT_FALSE(Binary(BINARY_DIR "/samples/launches." + std::string(build)).sections().empty()) << build;
    EXPECT_FALSE(launcher_in(build)) << build;
  }
  EXPECT_FALSE(launcher_in("missing"));
}

}  // namespace
}  // namespace cuvet
