// An image that a program hands to the driver, and the choice that a device makes among its parts.
#pragma once

#include <map>

#include "binary/device/line_table.hpp"
#include "ptx/program.hpp"

namespace cuvet {

// A device is named by its architecture: 90 for sm_90. Not for use by two threads at once.
class DeviceImage {
 public:
  // The bytes must outlive this object. `read_lines` gives source lines to PTX that is kept inside a cubin.
  explicit DeviceImage(const ImageView& image, ReadLineTable read_lines = nullptr);

  // 0 if the image holds no code.
  [[nodiscard]] unsigned newest_architecture() const;

  ModuleCode describe(unsigned device);
  // True where that is unknown.
  [[nodiscard]] bool may_assert(unsigned device, std::string_view kernel) const;

  // The PTX of the code that `device` runs; null if the image has none. It does not depend on the image's bytes.
  std::shared_ptr<const ptx::Program> ptx_for(unsigned device);

 private:
  using Entries = std::vector<FatbinEntry>;

  [[nodiscard]] std::vector<std::string> texts_for(unsigned device) const;

  ReadLineTable read_lines_;
  Entries entries_;
  std::vector<Entries> linked_from_;
  std::map<unsigned, std::shared_ptr<const ptx::Program>> programs_;
};

}  // namespace cuvet
