// cudaMemcpy2D is given the device pitch for the tightly packed host image too, so it reads past the vector.
// expect: copy-overflow
#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHECK(call) do { if (int status = (call)) { fprintf(stderr, "line %d: status %d\n", __LINE__, status); exit(1); } } while (0)
#ifdef FIXED
#define VERIFY(ok) do { if (!(ok)) { fprintf(stderr, "line %d: wrong result\n", __LINE__); exit(1); } } while (0)
#else
#define VERIFY(ok) (void)(ok)
#endif

class PitchedImage {
  public:
    PitchedImage(int w, int h) : width(w), height(h) { CHECK(cudaMallocPitch(&pixels, &pitch, rowBytes(), h)); }
    PitchedImage(const PitchedImage &) = delete;
    ~PitchedImage() { cudaFree(pixels); }
    size_t rowBytes() const { return width * sizeof(float); }
    void load(const std::vector<float> &host) {
#ifdef FIXED
        CHECK(cudaMemcpy2D(pixels, pitch, host.data(), rowBytes(), rowBytes(), height, cudaMemcpyHostToDevice));
#else
        CHECK(cudaMemcpy2D(pixels, pitch, host.data(), pitch, rowBytes(), height, cudaMemcpyHostToDevice));  // <- here
#endif
    }
    std::vector<float> save() const {
        std::vector<float> host(width * height);
        CHECK(cudaMemcpy2D(host.data(), rowBytes(), pixels, pitch, rowBytes(), height, cudaMemcpyDeviceToHost));
        return host;
    }
    int width, height;
    float *pixels = nullptr;
    size_t pitch = 0;
};

__global__ void invert(float *pixels, size_t pitch, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float *row = reinterpret_cast<float *>(reinterpret_cast<char *>(pixels) + y * pitch);
    row[x] = 255.0f - row[x];
}

int main() {
    const int width = 120, height = 24;
    std::vector<float> photo(width * height);
    for (int i = 0; i < width * height; i++) photo[i] = i % 251;
    PitchedImage image(width, height);
    image.load(photo);
    invert<<<dim3(8, 2), dim3(16, 16)>>>(image.pixels, image.pitch, width, height);
    CHECK(cudaGetLastError());
    auto out = image.save();
    for (int i = 0; i < width * height; i++) VERIFY(out[i] == 255.0f - photo[i]);
}
