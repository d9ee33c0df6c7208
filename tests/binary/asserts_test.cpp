#include <gtest/gtest.h>

#include "binary/device/device_image.hpp"
#include "common/process.hpp"

namespace cuvet {
namespace {

bool sample_may_assert(const std::string& file, std::string_view kernel) {
  const std::string bytes = read_file(BINARY_DIR "/samples/" + file);
  return DeviceImage({{reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()}}).may_assert(90, kernel);
}

TEST(Asserts, AreFoundThroughEveryKindOfCall) {
  for (const char* file : {"asserts.cubin", "asserts.debug.cubin"}) {
    for (const char* kernel : {"direct", "nested", "indirect", "not in the file"})
      EXPECT_TRUE(sample_may_assert(file, kernel)) << file << " " << kernel;
    EXPECT_FALSE(sample_may_assert(file, "prints")) << file;
  }
}

TEST(Asserts, AreRuledOutOnlyByMachineCode) {
  EXPECT_FALSE(sample_may_assert("sample.fatbin", "by_value"));
  EXPECT_TRUE(sample_may_assert("sample.ptx", "by_value"));
}

}  // namespace
}  // namespace cuvet
