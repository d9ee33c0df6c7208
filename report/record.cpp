#include "report/record.hpp"

#include <algorithm>

namespace cuvet {
namespace {

bool is_library_header(std::string_view file) {
  constexpr std::string_view places[] = {"/usr/include/", "/include/c++/",  "/include/cccl/", "/include/thrust/",
                                         "/include/cub/", "/include/cuda/", "/usr/lib/gcc/",  "/include/crt/"};
  return std::any_of(std::begin(places), std::end(places), [file](auto place) { return contains(file, place); });
}

}  // namespace

const Frame* blamed_frame(const Frames& frames) {
  const auto own = std::find_if(frames.begin(), frames.end(), [](const Frame& frame) {
    return !frame.file.empty() && !is_library_header(frame.file);
  });
  return own != frames.end() ? &*own : frames.empty() ? nullptr : &frames.front();
}

std::string location(const Frame& frame) {
  return frame.file.empty() ? text("{}+{:#x}", base_name(frame.module), frame.offset)
                            : text("{}:{}", base_name(frame.file), frame.line);
}

}  // namespace cuvet
