#pragma once

#include <chrono>
#include <cstdio>

// Prints the microseconds of one of the `count` operations that `repeat` does, and again for each line of input.
template <class Repeat>
void report_time(int count, Repeat repeat) {
  do {
    const auto start = std::chrono::steady_clock::now();
    repeat(count);
    const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
    std::printf("%g\n", took.count() / count);
    std::fflush(stdout);
  } while (std::getchar() == '\n');
}
