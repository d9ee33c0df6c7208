#include "cli/explain.hpp"

#include <charconv>

#include "common/options.hpp"
#include "common/rule_list.hpp"
#include "common/text.hpp"
#include "model/status.hpp"

namespace cuvet {
namespace {

// A line of Markdown without its links' targets. Code spans keep their backticks, as in reports.
std::string without_links(std::string_view line) {
  std::string plain;
  for (std::size_t middle = 0; (middle = line.find("](")) != line.npos;) {
    const std::size_t open = line.rfind('[', middle), close = line.find(')', middle);
    if (open == line.npos || close == line.npos) break;
    // A lambda in a code span looks the same.
    const bool in_code =
        (std::count(plain.begin(), plain.end(), '`') + std::count(line.begin(), line.begin() + open, '`')) % 2 == 1;
    plain += in_code ? std::string(line.substr(0, close + 1))
                     : text("{}{}", line.substr(0, open), line.substr(open + 1, middle - open - 1));
    line.remove_prefix(close + 1);
  }
  return plain.append(line);
}

// A row of a table as a list item: its first cell, and under it each other cell after its column's heading.
std::string as_item(const std::vector<std::string>& headings, const std::vector<std::string>& cells) {
  std::string item;
  for (std::size_t i = 0; i < std::min(headings.size(), cells.size()); ++i)
    item += i == 0 ? text("- {}\n", cells[i]) : text("    {}: {}\n", headings[i], cells[i]);
  return item;
}

std::vector<std::string> cells_of(std::string_view row) {
  const std::string marked = replace_all(row.substr(1), "\\|", "\n");
  std::vector<std::string> cells;
  for (const std::string_view cell : split(marked, '|'))
    cells.push_back(without_links(replace_all(trim(cell), "\n", "|")));
  return cells;
}

// For the Markdown that the rules' pages use: headings, code blocks, tables, lists and links.
std::string as_plain_text(std::string_view page) {
  std::string plain;
  bool in_code = false;
  std::vector<std::string> headings;
  for (const std::string_view line : split(page, '\n')) {
    if (!line.starts_with('|')) headings.clear();
    if (line.starts_with("```")) {
      in_code = !in_code;
    } else if (in_code) {
      plain += text("{}{}\n", line.empty() ? "" : "    ", line);
    } else if (line.starts_with('#')) {
      plain += text("{}:\n", trim(line.substr(line.find(' '))));
    } else if (!line.starts_with('|')) {
      plain += without_links(line) + "\n";
    } else if (headings.empty()) {
      headings = cells_of(line);
    } else if (!line.starts_with("|-")) {
      plain += as_item(headings, cells_of(line));
    }
  }
  return plain;
}

struct Meaning {
  int code;
  std::string_view words;
  std::string_view rules;  // that find a cause of it, between spaces
};

constexpr Meaning meanings[] = {
    {0, "The call succeeded. A launch that returns this may still fault, which a later call reports.", ""},
    {1, "An argument is out of range, or is not the kind of pointer that the call needs.",
     "copy-overflow copy-direction invalid-free invalid-pointer dangling-pointer launch-limit"},
    {2, "There was not enough memory for an allocation, or for a launch's local memory.",
     "out-of-memory leak launch-limit"},
    {9, "A launch's grid or block is empty, or larger than the device allows.", "launch-limit"},
    {13, "The symbol is no __device__ or __constant__ variable. Pass the variable itself, without & or quotes.", ""},
    {21, "A copy's kind is not one that the call allows.", "copy-direction"},
    {35, "The driver is missing, or older than the runtime. `cuvet --doctor` shows it.", ""},
    {100, "No GPU is visible. `cuvet --doctor` shows why, and `cuvet --dry-run` needs none.", ""},
    {101, "There is no device with that number.", ""},
    {209, "The binary has no code for this GPU. Build with -arch for it, or include PTX.", ""},
    {222,
     "The PTX comes from a toolkit that is newer than the driver. Build a cubin for this GPU, or update the driver.",
     ""},
    {700, "A kernel read or wrote an address that is not mapped for the device.",
     "buffer-overflow host-pointer dangling-pointer invalid-pointer missing-shared-memory device-fault"},
    {701, "A launch's block needs more registers than the device has, or its arguments do not fit the kernel.",
     "launch-limit struct-layout-mismatch"},
    {702, "A kernel ran for longer than the display's watchdog allows.", "device-fault"},
    {710, "An assert failed inside a kernel.", "device-fault"},
    {714, "A kernel overflowed or corrupted its stack.", "buffer-overflow device-fault"},
    {715, "A kernel met an illegal instruction.", "device-fault"},
    {716, "A kernel used an address that is no multiple of the access's size.", "misaligned-access device-fault"},
    {717, "A kernel used an instruction on an address space that does not allow it.", "device-fault"},
    {718, "A kernel jumped to an invalid address, as through a host function's pointer or a host object's vtable.",
     "host-pointer device-fault"},
    {719, "A kernel trapped or faulted.", "buffer-overflow invalid-pointer device-fault"},
    {720, "A cooperative launch has more blocks than can be resident at once.", "launch-limit"},
};

std::string explain_error(int code) {
  std::vector<std::string> names;
  for (const Api api : {Api::runtime, Api::driver}) {
    if (const char* name = status::spelling(code, api, false)) names.emplace_back(name);
  }
  if (names.empty()) throw UsageError(text("{} is not a CUDA error code", code));
  const char* words = status::spelling(code, Api::runtime, true);
  const auto* known =
      std::find_if(std::begin(meanings), std::end(meanings), [code](const Meaning& m) { return m.code == code; });
  const Meaning meaning = known != std::end(meanings) ? *known : Meaning{code, "", ""};

  std::string page = text("{} ({}): {}\n\n", join(names, ", "), code,
                          words != nullptr ? words : status::spelling(code, Api::driver, true));
  if (!meaning.words.empty()) page += text("{}\n", meaning.words);
  if (status::is_sticky(code)) {
    page +=
        "The error is sticky: it ruins the context, and every later call returns it.\n"
        "The call that returned it is seldom the one at fault.\n";
  }
  if (status::is_benign(code)) return page + "cuvet does not count it as a failure.\n";
  if (!page.ends_with("\n\n")) page += "\n";
  page +=
      "Run the program under cuvet to find the line. `cuvet --explain RULE` has more on\neach rule that may report "
      "it:\n";
  const std::string wanted =
      text(" {} {} ", meaning.rules, status::is_sticky(code) ? "device-fault" : "unchecked-error");
  for (const RuleInfo& rule : rule_list) {
    if (contains(wanted, text(" {} ", rule.name))) page += text("  {:<24}{}\n", rule.name, rule.mistake);
  }
  return page;
}

// Throws UsageError if it is no error's name.
int error_named(std::string_view typed) {
  constexpr int highest = 999;
  std::vector<std::string_view> names;
  for (int code = 0; code <= highest; ++code) {
    for (const Api api : {Api::runtime, Api::driver}) {
      const char* name = status::spelling(code, api, false);
      if (name == nullptr) continue;
      if (lower_case(name) == lower_case(typed)) return code;
      names.emplace_back(name);
    }
  }
  throw UsageError(text("unknown CUDA error '{}'{}", typed.substr(0, 80), did_you_mean(typed, names, "'")));
}

}  // namespace

std::string explain(std::string_view topic) {
  static const std::map<std::string_view, std::string_view> pages = {
#include "generated/rule_pages.inc"
  };
  topic = trim(topic);
  int code = 0;
  if (const auto [end, error] = std::from_chars(topic.begin(), topic.end(), code);
      error == std::errc() && end == topic.end())
    return explain_error(code);
  if (lower_case(topic).starts_with("cuda")) return explain_error(error_named(topic));
  return as_plain_text(pages.at(rule_named(topic)));
}

}  // namespace cuvet
