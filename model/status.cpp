#include "model/status.hpp"

#include "common/text.hpp"

namespace cuvet::status {

std::string name(int code, Api api) {
  struct Row {
    Api api;
    int code;
    const char* name;
  };
  static constexpr Row rows[] = {
#include "generated/status_names.inc"
  };
  for (const Row& row : rows) {
    if (row.api == api && row.code == code) return row.name;
  }
  return text("error {}", code);
}

}  // namespace cuvet::status
