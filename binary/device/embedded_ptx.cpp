#include "binary/device/embedded_ptx.hpp"

#include <set>

namespace cuvet {
namespace {

constexpr std::string_view copy_prefix = ".nv_debug_ptx_txt";
constexpr std::size_t no_source_row = LineTable::no_row;
constexpr std::size_t max_inlining = 64;

// The lines of a copy end with NUL. Those of comments, .loc and .file are left empty.
std::vector<std::string_view> lines_of_copy(ByteView copy) {
  std::vector<std::string_view> lines;
  for (std::size_t at = 0; at < copy.size(); at += lines.back().size() + 1) lines.push_back(string_at(copy, at));
  return lines;
}

// For each line of one copy, the row of the source's table that its first machine instruction has.
std::vector<std::size_t> source_rows(const LineTable& ptx, const LineTable& source, std::string_view copy_name,
                                     std::size_t lines) {
  // Of several rows with one address, the last is the innermost of its inlined calls.
  std::map<std::pair<std::size_t, std::uint64_t>, std::size_t> row_from;
  for (std::size_t at = 0; at < source.rows.size(); ++at)
    row_from[{source.rows[at].section, source.rows[at].address}] = at;

  std::vector<std::size_t> rows(lines, no_source_row);
  for (const LineTable::Row& row : ptx.rows) {
    // A cubin with a single copy does not name it.
    const bool is_in_copy = ptx.files[row.file] == copy_name || copy_name == copy_prefix;
    if (!is_in_copy || row.section == 0 || row.line == 0 || row.line > lines || rows[row.line - 1] != no_source_row)
      continue;
    auto found = row_from.upper_bound({row.section, row.address});
    if (found != row_from.begin() && (--found)->first.first == row.section) rows[row.line - 1] = found->second;
  }
  return rows;
}

// A .loc left an empty line, so the lines between two empty ones all come from one place in the source.
void spread_within_runs(std::vector<std::size_t>& rows, const std::vector<std::string_view>& lines) {
  for (std::size_t at = 1; at < rows.size(); ++at) {
    if (rows[at] == no_source_row && !lines[at].empty()) rows[at] = rows[at - 1];
  }
  for (std::size_t at = rows.size(); at > 1; --at) {
    if (rows[at - 2] == no_source_row && !lines[at - 2].empty()) rows[at - 2] = rows[at - 1];
  }
}

std::string string_literal(std::string_view value) {
  std::string literal = "\"";
  for (const char c : value) {
    const auto code = static_cast<unsigned char>(c);
    literal += code < ' ' || code > '~' || c == '"' || c == '\\' ? text("\\{:03o}", code) : std::string(1, c);
  }
  return literal + '"';
}

// Writes .loc directives, and then the files and names that they refer to.
class LocationWriter {
 public:
  explicit LocationWriter(const LineTable& source) : source_(source) {}

  std::string directives(std::size_t row, std::size_t depth = 0) {
    // ptxas crashes on a file with no name, so line 0 borrows the first file.
    const LineTable::Row place =
        row != no_source_row && source_.rows[row].file != 0 ? source_.rows[row] : LineTable::Row{.file = 1};
    files_.insert(place.file);
    const std::string own = text(".loc {} {} 0", place.file, place.line);
    if (place.inlined_at == no_source_row || depth == max_inlining) return own + '\n';
    const LineTable::Row& caller = source_.rows[place.inlined_at];
    if (caller.file == 0) return own + '\n';
    const std::string outer = directives(place.inlined_at, depth + 1);
    return text("{}{}, function_name $L__inlined{}, inlined_at {} {} 0\n", outer, own,
                names_.try_emplace(place.function, names_.size()).first->second, caller.file, caller.line);
  }

  [[nodiscard]] std::string tables() const {
    std::string result;
    for (const std::size_t file : files_) result += text(".file {} {}\n", file, string_literal(source_.files[file]));
    if (names_.empty()) return result;
    result += ".section .debug_str\n{\n";
    for (const auto& [name, number] : names_) {
      result += text("$L__inlined{}:\n.b8 ", number);
      for (const char c : name) result += text("{},", static_cast<unsigned char>(c));
      result += "0\n";
    }
    return result + "}\n";
  }

 private:
  const LineTable& source_;
  std::set<std::size_t> files_;
  std::map<std::string, std::size_t> names_;
};

// The copy keeps the debug sections' braces and labels, but not their data, so `debug` no longer holds for it.
std::string without_debug_sections(const ptx::Module& module) {
  std::string text(module.text());
  const auto blank = [&text](std::size_t begin, std::size_t end) {
    for (std::size_t at = begin; at < end; ++at) text[at] = text[at] == '\n' ? '\n' : ' ';
  };
  for (const ptx::Span section : module.sections()) blank(section.begin, section.end);
  const std::size_t word = text.find("debug", module.header().begin), comma = text.rfind(',', word);
  if (module.is_debug() && comma != text.npos) blank(comma, word + std::string_view("debug").size());
  return text;
}

// Whether a statement goes on after this line, so that no .loc may be put before the next.
bool continues_statement(std::string_view line, bool did_before) {
  line = trim(line.substr(0, line.find("//")));
  return line.empty() ? did_before : !contains(";:{}", line.substr(line.size() - 1));
}

std::string restore(const Cubin::Section& copy, const LineTable& ptx_lines, const LineTable& source_lines) {
  const std::vector<std::string_view> lines = lines_of_copy(copy.data);
  std::string joined;
  for (const std::string_view line : lines) joined.append(line) += '\n';
  const ptx::Module module(std::move(joined));
  if (!module.understood()) return std::string(module.text());
  std::string plain = without_debug_sections(module);
  if (source_lines.files.size() == 1) return plain;

  std::vector<std::size_t> rows = source_rows(ptx_lines, source_lines, copy.name, lines.size());
  spread_within_runs(rows, lines);

  // A .loc goes before each statement of a body that begins a line, unless the last one still holds.
  std::vector<std::size_t> line_starts;
  line_starts.reserve(lines.size());
  for (std::size_t start = 0; const std::string_view line : lines)
    line_starts.push_back(std::exchange(start, start + line.size() + 1));
  std::map<std::size_t, std::size_t> bodies;
  for (const ptx::Function& function : module.functions()) {
    if (function.is_defined()) bodies[function.body_span.begin] = function.body_span.end;
  }

  LocationWriter writer(source_lines);
  std::string restored;
  std::size_t copied = 0;
  for (const auto& [begin, end] : bodies) {
    std::optional<std::size_t> current;
    bool is_inside_statement = false;
    auto at =
        static_cast<std::size_t>(std::upper_bound(line_starts.begin(), line_starts.end(), begin) - line_starts.begin());
    for (; at < lines.size() && line_starts[at] < end; ++at) {
      if (!is_inside_statement && !lines[at].empty() && current != rows[at]) {
        restored.append(plain, copied, line_starts[at] - copied);
        restored += writer.directives(rows[at]);
        copied = line_starts[at];
        current = rows[at];
      }
      is_inside_statement = continues_statement(lines[at], is_inside_statement);
    }
  }
  return restored.append(plain, copied) + writer.tables();
}

}  // namespace

std::vector<std::string> embedded_ptx(const Cubin& cubin, ReadLineTable read_lines) {
  const LineTable ptx_lines = read_lines != nullptr ? read_lines(cubin, ".nv_debug_line_sass") : LineTable();
  const LineTable source_lines = read_lines != nullptr ? read_lines(cubin, ".debug_line") : LineTable();
  std::vector<std::string> texts;
  for (const Cubin::Section& section : cubin.sections()) {
    if (section.name.starts_with(copy_prefix)) texts.push_back(restore(section, ptx_lines, source_lines));
  }
  return texts;
}

}  // namespace cuvet
