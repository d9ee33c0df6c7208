// Loaded through CUDA_INJECTION64_PATH, it adds a line to the file KERNEL_COUNT: how many of the program's kernels ran.
// build: -shared -fPIC -lcupti
#include <cupti_activity.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

std::atomic<long> kernels;

void CUPTIAPI give_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  *buffer = static_cast<std::uint8_t*>(std::malloc(*size = std::size_t{1} << 20));
  *most_records = 0;
}

void CUPTIAPI take_buffer(CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t used) {
  for (CUpti_Activity* record = nullptr; cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
    if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
    if (std::strcmp(reinterpret_cast<CUpti_ActivityKernel9*>(record)->name, "cuvet_marker") != 0) ++kernels;
  }
  std::free(buffer);
}

void write_count() {
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  if (std::FILE* file = std::fopen(std::getenv("KERNEL_COUNT"), "a")) {
    std::fprintf(file, "%ld\n", kernels.load());
    std::fclose(file);
  }
}

}  // namespace

extern "C" int InitializeInjection() {
  cuptiActivityRegisterCallbacks(give_buffer, take_buffer);
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  std::atexit(write_count);
  return 1;
}
