#include "binary/source_lines.hpp"

#include <elfutils/libdw.h>

#include <cstring>

namespace cuvet {
namespace {

// Each function of a cubin has a section of its own, which begins at 0. libdw orders all rows by address, so a
// section's number becomes the upper half of its addresses.
constexpr unsigned section_shift = 32;

Blob relocated_table(const Cubin& cubin, std::string_view section) {
  const ByteView data = cubin.section(section).data;
  Blob table(data.begin(), data.end());
  for (const Cubin::Relocation& relocation : cubin.relocations(section)) {
    if (saturating_add(relocation.offset, sizeof(std::uint64_t)) > table.size()) continue;
    const Cubin::Symbol& symbol = cubin.symbols()[relocation.symbol];
    const std::uint64_t addend = relocation.addend.value_or(number_at<std::uint64_t>(data, relocation.offset));
    const std::uint64_t address = (symbol.section << section_shift) + symbol.value + addend;
    std::memcpy(&table[relocation.offset], &address, sizeof address);
  }
  return table;
}

// libdw reads only the section that is named .debug_line, so `table` takes the place of its bytes. The other sections
// of DWARF are not relocated, and so are left out.
void show_only(Blob& table, const Cubin& cubin, Elf* elf) {
  for (std::size_t index = 0; index < cubin.sections().size(); ++index) {
    const std::string_view name = cubin.sections()[index].name;
    Elf_Data* data = name.starts_with(".debug_") ? elf_getdata(elf_getscn(elf, index), nullptr) : nullptr;
    if (data == nullptr || name == ".debug_str") continue;
    data->d_buf = table.data();
    data->d_size = name == ".debug_line" ? table.size() : 0;
  }
}

std::size_t file_number(LineTable& table, const char* path) {
  if (path == nullptr) return 0;
  const auto known = std::ranges::find(table.files, path);
  if (known != table.files.end()) return static_cast<std::size_t>(known - table.files.begin());
  table.files.emplace_back(path);
  return table.files.size() - 1;
}

// `dwarf` is null to leave out the names of inlined functions.
void add_unit(LineTable& table, Dwarf* dwarf, Dwarf_Lines* lines, std::size_t count) {
  std::map<const Dwarf_Line*, std::size_t> numbers;
  for (std::size_t i = 0; i < count; ++i) numbers[dwarf_onesrcline(lines, i)] = i;

  std::size_t first_of_sequence = table.rows.size();
  for (std::size_t i = 0; i < count; ++i) {
    Dwarf_Line* line = dwarf_onesrcline(lines, i);
    if (bool ends = false; dwarf_lineendsequence(line, &ends) != 0 || ends) {
      first_of_sequence = table.rows.size();
      continue;
    }
    Dwarf_Addr address = 0;
    int number = 0;
    dwarf_lineaddr(line, &address);
    dwarf_lineno(line, &number);
    LineTable::Row row{address >> section_shift, static_cast<std::uint32_t>(address),
                       file_number(table, dwarf_linesrc(line, nullptr, nullptr)), static_cast<std::uint32_t>(number)};
    // ptxas counts a caller's row from the start of its sequence, and libdw from the start of the unit.
    const auto caller = numbers.find(dwarf_linecontext(lines, line));
    if (caller != numbers.end() && first_of_sequence + caller->second < table.rows.size()) {
      row.inlined_at = first_of_sequence + caller->second;
      if (const char* name = dwarf != nullptr ? dwarf_linefunctionname(dwarf, line) : nullptr) row.function = name;
    }
    table.rows.push_back(std::move(row));
  }
}

}  // namespace

LineTable read_line_table(const Cubin& cubin, std::string_view section) {
  Blob bytes = relocated_table(cubin, section);
  const ElfHandle elf = open_elf(cubin.image());
  show_only(bytes, cubin, elf.get());
  const std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf(dwarf_begin_elf(elf.get(), DWARF_C_READ, nullptr), dwarf_end);

  LineTable table;
  Dwarf_CU* unit = nullptr;
  Dwarf_Lines* lines = nullptr;
  std::size_t count = 0;
  for (Dwarf_Off at = 0; dwarf_next_lines(dwarf.get(), at, &at, &unit, nullptr, nullptr, &lines, &count) == 0;) {
    // The linker joins the files' parts of .debug_str and does not move the references to them. So only the first
    // unit with inlined calls has their names.
    const bool is_later = std::ranges::any_of(table.rows, [](const auto& row) { return !row.function.empty(); });
    add_unit(table, is_later ? nullptr : dwarf.get(), lines, count);
  }
  return table;
}

}  // namespace cuvet
