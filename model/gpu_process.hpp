// A process that holds memory on a GPU.
#pragma once

#include "model/types.hpp"

namespace cuvet {

struct GpuProcess {
  std::uint32_t pid = 0;
  std::string name;  // empty if it cannot be read
  Bytes memory = 0;

  void serialize(auto& archive) { archive(pid, name, memory); }
};

}  // namespace cuvet
