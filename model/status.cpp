#include "model/status.hpp"

#include "common/text.hpp"

namespace cuvet::status {

const char* spelling(int code, Api api, bool as_words) {
  struct Row {
    Api api;
    int code;
    const char* name;
    const char* words;
  };
  static constexpr Row rows[] = {
      {Api::runtime, success, "cudaSuccess", "no error"},
      {Api::driver, success, "CUDA_SUCCESS", "no error"},
#include "generated/status_names.inc"
  };
  for (const Row& row : rows) {
    if (row.api == api && row.code == code) return as_words ? row.words : row.name;
  }
  return nullptr;
}

std::string name(int code, Api api) {
  const char* known = spelling(code, api, false);
  return known != nullptr ? known : text("error {}", code);
}

}  // namespace cuvet::status
