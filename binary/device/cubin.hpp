// Machine code for one architecture: a 64-bit ELF file. libelf reads it, and damage gives less.
#pragma once

#include <libelf.h>

#include <map>
#include <memory>

#include "binary/device/fatbin.hpp"

namespace cuvet {

bool is_cubin(ByteView image);

using ElfHandle = std::unique_ptr<Elf, int (*)(Elf*)>;
// Null unless it is a 64-bit ELF file. The bytes must outlive the handle, and are not changed.
ElfHandle open_elf(ByteView image);

class Cubin {
 public:
  struct Section {
    std::string_view name;
    ByteView data;  // empty for a section of zeros
    Bytes size = 0;
  };

  struct Symbol {
    std::string_view name;
    std::uint64_t value = 0;
    Bytes size = 0;
    std::size_t section = 0;
    std::uint8_t type = 0, other = 0;
  };

  struct Relocation {
    Bytes offset = 0;
    std::size_t symbol = 0;               // in `symbols`
    std::optional<std::uint64_t> addend;  // if it is not at the offset
  };

  // The bytes must outlive this object. Any other 64-bit ELF file gives its sections and symbols too.
  explicit Cubin(ByteView image);

  [[nodiscard]] ByteView image() const { return image_; }
  [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }
  [[nodiscard]] const std::vector<Symbol>& symbols() const { return symbols_; }
  // An empty one if there is none.
  [[nodiscard]] Section section(std::string_view name) const;
  [[nodiscard]] std::vector<Relocation> relocations(std::string_view section) const;

  [[nodiscard]] ptx::Target target() const;
  // Of the PTX that it was compiled from: 80 for `arch=compute_80,code=sm_90`.
  [[nodiscard]] unsigned source_architecture() const;

 private:
  void read_sections();
  void read_symbols();
  // Null if there is no such section.
  [[nodiscard]] Elf_Scn* find(std::string_view name) const;
  [[nodiscard]] bool has_notes() const;

  ByteView image_;
  ElfHandle elf_;
  Elf64_Ehdr header_ = {};
  std::vector<Section> sections_;
  std::map<std::string_view, std::size_t> section_index_;
  std::vector<Symbol> symbols_;
};

// Its kernels and variables, from the symbols and the .nv.info sections.
ModuleCode describe_cubin(const Cubin& cubin);

// The text from `offset` to the next NUL, or to the end.
std::string_view string_at(ByteView data, std::size_t offset);

}  // namespace cuvet
