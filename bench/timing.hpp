#pragma once

#include <chrono>
#include <cstdio>

// Prints the microseconds of one of the `count` operations that `repeat` does, after a warm-up. It then waits for the
// end of the input, so that bench/run can read the memory in use.
template <class Repeat>
void report_time(int count, Repeat repeat) {
  repeat(count / 10 + 1);
  const auto start = std::chrono::steady_clock::now();
  repeat(count);
  std::printf("%g\n",
              std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / count);
  std::fflush(stdout);
  std::getchar();
}
