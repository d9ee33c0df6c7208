// The files loaded in the watched process.
#pragma once

#include "channel/messages.hpp"
#include "inspect/binary.hpp"

namespace cuvet {

// An address as a place in a file. It stays meaningful after the file is unloaded or the process is gone.
struct Place {
  Binary* binary = nullptr;  // null outside every file
  std::uint64_t address = 0;
};

using Places = std::vector<Place>;

class AddressSpace {
 public:
  void set_files(std::vector<LoadedFile> files) { files_ = std::move(files); }

  Place find(Address address);
  Places find(const RawStack& stack);

 private:
  std::vector<LoadedFile> files_;
  std::map<std::string, Binary> binaries_;
};

message::FindRuntime::Reply find_runtime(AddressSpace& space, Address inside);

}  // namespace cuvet
