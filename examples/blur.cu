// Three mistakes that CUDA lets pass without a word. `cuvet ./blur` names each at its line.
#include <cstdio>
#include <vector>

__global__ void scale(float* pixels, float factor, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) pixels[i] *= factor;
}

__global__ void blur(float* out, const float* in, const float* weights, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i + 2 < count) out[i] = weights[0] * in[i] + weights[1] * in[i + 1] + weights[2] * in[i + 2];
}

int main() {
  const int count = 2048;
  std::vector<float> image(count, 1.0f);
  float* weights = new float[3]{0.25f, 0.5f, 0.25f};
  float *d_in, *d_out;
  cudaMalloc(&d_in, count * sizeof(float));
  cudaMalloc(&d_out, count * sizeof(float));

  cudaMemcpy(d_in, image.data(), count * sizeof(double), cudaMemcpyHostToDevice);
  scale<<<1, count>>>(d_in, 2.0f, count);
  blur<<<count / 256, 256>>>(d_out, d_in, weights, count);

  cudaMemcpy(image.data(), d_out, count * sizeof(float), cudaMemcpyDeviceToHost);
  std::printf("first pixel: %g (it should be 2)\n", image[0]);
  delete[] weights;
}
