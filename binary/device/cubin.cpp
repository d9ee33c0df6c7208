#include "binary/device/cubin.hpp"

#include <gelf.h>

namespace cuvet {
namespace {

// The attributes of .nv.info, as nvdisasm shows them.
enum Attribute : std::uint8_t {
  max_threads = 0x05,
  required_threads = 0x10,
  stack_size = 0x12,
  parameter = 0x17,
  register_count = 0x2f,
  cluster_shape = 0x3d,
  large_parameter = 0x45,
  blocks_are_clusters = 0x5b,
};

constexpr std::uint8_t specific_target_attribute = 0x09;             // of .nv.compat
constexpr std::uint32_t specific_target_flag = 0x800;                // in e_flags, where there is no .nv.compat
constexpr std::uint8_t managed_symbol = 0x04, kernel_symbol = 0x10;  // in st_other
constexpr Bytes reserved_shared = 1024;                              // from sm_90 on, counted in each kernel's section
constexpr std::size_t max_parameters = 32768;

std::uint32_t word_number(ByteView data, std::size_t index) { return number_at<std::uint32_t>(data, 4 * index); }

// A record is a format byte, an attribute byte and 16 bits: a value, or in format 4 the size of what follows.
void for_each_record(ByteView info, auto visit) {
  while (info.size() >= 4) {
    const std::size_t size = info[0] == 4 ? number_at<std::uint16_t>(info, 2) : 0;
    if (size > info.size() - 4) return;
    visit(info[1], info[0] == 4 ? info.subspan(4, size) : info.subspan(2, 2));
    info = info.subspan(4 + size);
  }
}

void read_kernel(KernelCode& kernel, ByteView info) {
  for_each_record(info, [&kernel](std::uint8_t attribute, ByteView value) {
    const Dim3 shape{word_number(value, 0), word_number(value, 1), word_number(value, 2)};
    if (attribute == max_threads || attribute == required_threads) kernel.max_threads = shape.volume();
    if (attribute == required_threads) kernel.required_block = shape;
    if (attribute == blocks_are_clusters) kernel.grid_counts_clusters = true;
    if (attribute == cluster_shape) kernel.cluster = shape;
    const std::size_t index = number_at<std::uint16_t>(value, 4);
    if ((attribute != parameter && attribute != large_parameter) || index >= max_parameters) return;
    kernel.slots.resize(std::max(kernel.slots.size(), index + 1));
    kernel.slots[index] = {number_at<std::uint16_t>(value, 6),
                           attribute == parameter ? word_number(value, 2) >> 18 : word_number(value, 2) & 0xffff};
  });
}

// Arguments are copied by these slots, so they must lie in order.
bool is_sound(const KernelCode& kernel) {
  return std::adjacent_find(kernel.slots.begin(), kernel.slots.end(), [](const Slot& a, const Slot& b) {
           return a.offset + a.size > b.offset;
         }) == kernel.slots.end();
}

ByteView part_of(ByteView data, Bytes offset, Bytes size) {
  return offset <= data.size() && size <= data.size() - offset ? data.subspan(offset, size) : ByteView();
}

std::string_view name_in(Elf* elf, std::size_t table, std::size_t offset) {
  const char* name = elf_strptr(elf, table, offset);
  return name != nullptr ? name : "";
}

}  // namespace

ElfHandle open_elf(ByteView image) {
  [[maybe_unused]] static const unsigned started = elf_version(EV_CURRENT);
  // Given any other kind of file, such as an archive, libelf would read that.
  const bool is_elf = number_at<std::uint32_t>(image, 0) == elf_magic;
  auto* bytes = reinterpret_cast<char*>(const_cast<std::uint8_t*>(image.data()));
  ElfHandle elf(is_elf ? elf_memory(bytes, image.size()) : nullptr, elf_end);
  if (gelf_getclass(elf.get()) != ELFCLASS64) elf.reset();
  return elf;
}

bool is_cubin(ByteView image) {
  GElf_Ehdr header;
  return gelf_getehdr(open_elf(image).get(), &header) != nullptr && header.e_machine == EM_CUDA;
}

std::string_view string_at(ByteView data, std::size_t offset) {
  const std::string_view rest(reinterpret_cast<const char*>(data.data()), data.size());
  return offset < rest.size() ? rest.substr(offset, rest.find('\0', offset) - offset) : "";
}

Cubin::Cubin(ByteView image) : image_(image), elf_(open_elf(image)) {
  if (gelf_getehdr(elf_.get(), &header_) == nullptr) return;
  read_sections();
  read_symbols();
}

void Cubin::read_sections() {
  std::size_t count = 0, names = 0;
  if (elf_getshdrnum(elf_.get(), &count) != 0 || elf_getshdrstrndx(elf_.get(), &names) != 0) return;
  for (std::size_t index = 0; index < count; ++index) {
    GElf_Shdr header;
    if (gelf_getshdr(elf_getscn(elf_.get(), index), &header) == nullptr) return;
    const std::string_view name = name_in(elf_.get(), names, header.sh_name);
    section_index_[name] = index;
    const bool has_bytes = header.sh_type != SHT_NOBITS;
    sections_.push_back({name, part_of(image_, header.sh_offset, has_bytes ? header.sh_size : 0), header.sh_size});
  }
}

void Cubin::read_symbols() {
  GElf_Shdr header;
  if (gelf_getshdr(find(".symtab"), &header) == nullptr) return;
  Elf_Data* const table = elf_getdata(find(".symtab"), nullptr);
  Elf_Data* const large_indices = elf_getdata(find(".symtab_shndx"), nullptr);
  GElf_Sym symbol;
  Elf32_Word large = 0;
  for (int index = 0; gelf_getsymshndx(table, large_indices, index, &symbol, &large) != nullptr; ++index) {
    const std::size_t home = symbol.st_shndx != SHN_XINDEX ? symbol.st_shndx : large;
    symbols_.push_back({name_in(elf_.get(), header.sh_link, symbol.st_name), symbol.st_value, symbol.st_size,
                        home < sections_.size() ? home : 0, static_cast<std::uint8_t>(GELF_ST_TYPE(symbol.st_info)),
                        symbol.st_other});
  }
}

Elf_Scn* Cubin::find(std::string_view name) const {
  const auto found = section_index_.find(name);
  return found != section_index_.end() ? elf_getscn(elf_.get(), found->second) : nullptr;
}

std::vector<Cubin::Relocation> Cubin::relocations(std::string_view section) const {
  std::vector<Relocation> all;
  Elf_Data* const plain = elf_getdata(find(text(".rel{}", section)), nullptr);
  Elf_Data* const with_addends = elf_getdata(find(text(".rela{}", section)), nullptr);
  GElf_Rel rel;
  for (int i = 0; gelf_getrel(plain, i, &rel) != nullptr; ++i)
    all.push_back({rel.r_offset, GELF_R_SYM(rel.r_info), {}});
  GElf_Rela rela;
  for (int i = 0; gelf_getrela(with_addends, i, &rela) != nullptr; ++i)
    all.push_back({rela.r_offset, GELF_R_SYM(rela.r_info), static_cast<std::uint64_t>(rela.r_addend)});
  std::erase_if(all, [this](const Relocation& relocation) { return relocation.symbol >= symbols_.size(); });
  return all;
}

Cubin::Section Cubin::section(std::string_view name) const {
  const auto found = section_index_.find(name);
  return found != section_index_.end() ? sections_[found->second] : Section();
}

// Version 8 of the format moved most of e_flags into sections.
bool Cubin::has_notes() const { return header_.e_ident[EI_ABIVERSION] >= 8; }

ptx::Target Cubin::target() const {
  const std::uint32_t flags = header_.e_flags;
  bool is_specific = !has_notes() && (flags & specific_target_flag) != 0;
  for_each_record(section(".nv.compat").data, [&](std::uint8_t attribute, ByteView value) {
    if (attribute == specific_target_attribute) is_specific = number_at<std::uint8_t>(value, 0) != 0;
  });
  return {(has_notes() ? flags >> 8 : flags) & 0xff,
          is_specific ? ptx::Target::Variant::specific : ptx::Target::Variant::portable};
}

unsigned Cubin::source_architecture() const {
  constexpr std::size_t place_in_note = 26;
  const unsigned named = has_notes() ? number_at<std::uint16_t>(section(".note.nv.cuinfo").data, place_in_note)
                                     : header_.e_flags >> 16 & 0xff;
  return named != 0 && named < target().architecture ? named : target().architecture;
}

ModuleCode describe_cubin(const Cubin& cubin) {
  if (cubin.symbols().empty()) return {};
  ModuleCode module{ModuleCode::State::compiled, cubin.target().architecture};
  std::map<std::size_t, std::size_t> kernel_of_symbol;
  for (std::size_t index = 0; index < cubin.symbols().size(); ++index) {
    const Cubin::Symbol& symbol = cubin.symbols()[index];
    const Cubin::Section& home = cubin.sections()[symbol.section];
    const std::string name(symbol.name);
    if (symbol.type == STT_FUNC && (symbol.other & kernel_symbol) != 0) {
      kernel_of_symbol[index] = module.kernels.size();
      KernelCode& kernel = module.kernels.emplace_back(KernelCode{name});
      read_kernel(kernel, cubin.section(".nv.info." + name).data);
      if (!is_sound(kernel)) return {};
      kernel.shared = cubin.section(".nv.shared." + name).size;
      if (module.architecture >= 90) kernel.shared -= std::min(kernel.shared, reserved_shared);
    } else if (symbol.size != 0 && (home.name.starts_with(".nv.global") || home.name == ".nv.constant3")) {
      const ByteView initial = part_of(home.data, symbol.value, symbol.size);
      module.variables.push_back(
          {name, symbol.size, {initial.begin(), initial.end()}, (symbol.other & managed_symbol) != 0});
    }
  }
  for_each_record(cubin.section(".nv.info").data, [&](std::uint8_t attribute, ByteView value) {
    const auto kernel = kernel_of_symbol.find(word_number(value, 0));
    if (kernel == kernel_of_symbol.end()) return;
    if (attribute == register_count) module.kernels[kernel->second].registers = word_number(value, 1);
    // A recursive kernel's stack has no known size.
    if (attribute == stack_size && word_number(value, 1) != ~0U)
      module.kernels[kernel->second].local = word_number(value, 1);
  });
  return module;
}

}  // namespace cuvet
