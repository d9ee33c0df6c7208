// build: -lcurand
#include <curand.h>

int main() {
  curandGenerator_t generator = nullptr;
  return curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT) || curandGenerateSeeds(generator) ? 1 : 0;
}
