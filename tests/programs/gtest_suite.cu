// build: -lgtest_main -lgtest
#include <gtest/gtest.h>

__global__ void fill(int* p) { *p = 1; }

void launch(int threads) {
  int* p = nullptr;
  ASSERT_EQ(cudaMalloc(&p, sizeof *p), cudaSuccess);
  fill<<<1, threads>>>(p);
}

TEST(Fill, OneThread) { launch(1); }
TEST(Fill, too_many_threads) { launch(2000); }
