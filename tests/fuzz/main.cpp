// One libFuzzer target for each reader: scripts/fuzz sets TARGET to ptx_text, cubin or fatbin.
#include "tests/fuzz/targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  cuvet::fuzz::TARGET({data, size});
  return 0;
}
