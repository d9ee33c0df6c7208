// The files mapped into this process.
#pragma once

#include "channel/messages.hpp"
#include "model/world.hpp"

namespace cuvet {

// The program first.
std::vector<LoadedFile> loaded_files();

// Changes whenever a file is loaded or unloaded.
std::uint64_t loader_generation();

const LoadedFile* file_holding(const std::vector<LoadedFile>& files, Address address);

// A snapshot of the process's mappings.
class MemoryMap {
 public:
  MemoryMap();
  [[nodiscard]] Mapping at(Address address) const;

 private:
  struct Region {
    Address begin, end;
    Mapping kind;
  };
  std::vector<Region> regions_;
};

// Asks the kernel, so that a bad address does not fault.
bool is_readable(Address address);

}  // namespace cuvet
