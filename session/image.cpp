#include "session/image.hpp"

#include <elf.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>

#include "common/process.hpp"
#include "model/image.hpp"
#include "session/host/loaded_files.hpp"

namespace cuvet {
namespace {

constexpr Bytes max_copied = Bytes{24} << 20;  // it must fit the mailbox

// Only in a read-only segment is memory sure to hold what the file does.
bool is_in_file(const void* start) {
  return for_each_file(
             [](dl_phdr_info* info, std::size_t, void* address) {
               const bool holds =
                   std::any_of(info->dlpi_phdr, info->dlpi_phdr + info->dlpi_phnum, [&](const Elf64_Phdr& s) {
                     return s.p_type == PT_LOAD && (s.p_flags & PF_W) == 0 &&
                            raw(address_of(address)) - info->dlpi_addr - s.p_vaddr < s.p_filesz;
                   });
               // An extension that was built in a temporary folder may be gone before its first launch.
               return static_cast<int>(holds && (*info->dlpi_name != '/' || access(info->dlpi_name, R_OK) == 0));
             },
             const_cast<void*>(start)) != 0;
}

// A bare cubin has PTX only if it was built with line information.
bool is_worth_copying(ByteView code) {
  const std::string_view bytes(reinterpret_cast<const char*>(code.data()), code.size());
  return !bytes.starts_with(ELFMAG) || contains(bytes, ".nv_debug_ptx_txt");
}

// `room` is what may still be copied.
Image image_of(ByteView code, Bytes& room) {
  Image image{address_of(code.data()), code.size(), {}};
  if (code.empty() || is_in_file(code.data())) return image;
  if (code.size() > room || !is_worth_copying(code)) return {};
  room -= code.size();
  image.bytes.assign(code.begin(), code.end());
  return image;
}

}  // namespace

Image image_at(const void* start) {
  const ImageView view = image_in_memory(start);
  Bytes room = max_copied;
  Image image = image_of(view.code, room);
  for (const ByteView part : view.linked_from) image.linked_from.push_back(image_of(part, room));
  return image;
}

Image image_in_file(const char* path) {
  const std::string bytes = read_file(path);
  Bytes room = max_copied;
  return image_of({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()}, room);
}

}  // namespace cuvet
