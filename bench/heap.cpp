// Work for bench/run that allocates a great deal and never uses CUDA.
#include <cstdlib>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "timing.hpp"

namespace {

// An index of words, as a parser or a loader builds: several blocks for each operation, and little else.
void words(int count) {
  std::minstd_rand random;
  std::map<std::string, std::vector<std::string>> index;
  for (int i = 0; i < count; ++i) {
    const std::string word = "a word too long to be inline " + std::to_string(random() % 5000);
    std::vector<std::string>& uses = index[word];
    uses.push_back(word + std::string(random() % 100, '.'));
    if (uses.size() > 8) index.erase(word);
  }
}

// The worst case: nothing but malloc and free.
void churn(int count) {
  std::minstd_rand random;
  std::vector<void*> blocks(4096);
  for (int i = 0; i < count; ++i) {
    void*& block = blocks[random() % blocks.size()];
    std::free(block);
    block = std::malloc(16 + random() % 256);
  }
  for (void* block : blocks) std::free(block);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string name = argc == 3 ? argv[1] : "";
  const int count = argc == 3 ? std::atoi(argv[2]) : 0;
  std::vector<std::vector<char>> held;
  if (name == "words" || name == "churn") {
    report_time(count, name == "words" ? words : churn);
  } else if (name == "hold") {
    held.reserve(static_cast<std::size_t>(count));
    report_time(count, [&held](int blocks) {
      while (held.size() < static_cast<std::size_t>(blocks)) held.emplace_back(16 + held.size() * 37 % 500);
    });
  } else {
    std::fprintf(stderr, "usage: heap words|churn|hold COUNT\n");
    return 2;
  }
}
