// Uses what cuvet hooks in every process, and exits 0 if all of it behaves as it does natively.
#include <dlfcn.h>
#include <malloc.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

namespace {

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::exit(1);
}

void churn() {
  for (std::size_t size = 1; size < (std::size_t{1} << 24); size = size * 3 / 2 + 1) {
    errno = EDOM;
    void* block = std::realloc(std::calloc(1, size), 2 * size);
    require(block != nullptr && malloc_usable_size(block) >= 2 * size, "realloc");
    std::free(block);
    require(posix_memalign(&block, 4096, size) == 0 && reinterpret_cast<std::uintptr_t>(block) % 4096 == 0,
            "alignment");
    std::free(block);
    require(errno == EDOM, "errno is kept");
  }
}

}  // namespace

int main() {
  std::vector<std::thread> threads(8);
  for (std::thread& thread : threads) thread = std::thread(churn);
  for (std::thread& thread : threads) thread.join();

  require(dlerror() == nullptr, "no stray dlerror");
  require(dlsym(RTLD_NEXT, "malloc") != nullptr && dlerror() == nullptr, "RTLD_NEXT counts from the caller");
  require(dlsym(RTLD_DEFAULT, "cuInit") == nullptr && dlerror() != nullptr, "cuvet is not taken for a driver");
}
