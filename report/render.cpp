#include "report/render.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "report/stacks.hpp"

namespace cuvet {
namespace {

struct Painter {
  bool color;

  std::string operator()(std::string_view style, std::string_view words) const {
    return color ? text("\x1b[{}m{}\x1b[0m", style, words) : std::string(words);
  }
};

constexpr std::string_view bold = "1", gutter_style = "1;34", help_style = "1;36";

std::string_view style_of(Level level) {
  return level == Level::error ? "1;31" : level == Level::warning ? "1;33" : "1;32";
}

std::string source_line(const Frame& frame) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(frame.file, error)) return {};
  std::ifstream file(frame.file);
  std::string line;
  for (unsigned n = 0; n < frame.line; ++n) {
    if (!std::getline(file, line)) return {};
  }
  return printable(trim(line).substr(0, 200));
}

std::string shell_word(const std::string& word) {
  const bool plain = !word.empty() && word.find_first_of(" \t\n'\"\\$`|&;<>()*?[]{}#~!") == word.npos;
  return plain ? word : text("'{}'", replace_all(word, "'", "'\\''"));
}

// How many of the user's frames a Python program's report shows, so that it fits a screen.
constexpr std::size_t frames_of_finding = 6, frames_of_note = 3;

std::string render(const Frames& frames, Style style, std::size_t most) {
  return style.full_stacks ? render_frames(frames) : render_folded(frames, most);
}

std::string render(const BasicNote<Frames>& note, Style style, std::size_t most) {
  if (const Frame* place = blamed_frame(note.stack);
      place != nullptr && note.message.starts_with(candidate_prefix) && !style.full_stacks)
    return text("{}: {}\n", Painter{style.color}(bold, "note"), printable(note.message + " at " + location(*place)));
  return text("{}: {}\n{}", Painter{style.color}(bold, "note"), printable(note.message),
              render(whole_stack(note.device, note.stack), style, most));
}

}  // namespace

bool wants_color(const Options& options, int fd) {
  if (options.color != "auto") return options.color == "always";
  return isatty(fd) != 0 && environment_value("NO_COLOR").empty() && environment_value("TERM") != "dumb";
}

std::string render(const BasicNote<Frames>& note, Style style) { return render(note, style, frames_of_note); }

std::vector<BasicNote<Frames>> notes_with_launch(const BasicFinding<Frames>& finding) {
  std::vector<BasicNote<Frames>> notes = finding.notes;
  if (!finding.device || finding.stack.empty()) return notes;
  const auto launch = std::find_if(
      notes.begin(), notes.end(), [&finding](const auto& note) { return !note.device && note.stack == finding.stack; });
  if (launch != notes.end()) {
    std::rotate(notes.begin(), launch, launch + 1);
  } else {
    notes.insert(notes.begin(), {"launched here", finding.stack});
  }
  return notes;
}

std::string describe(const Origin& origin) {
  std::vector<std::string> parts, words;
  if (!origin.test.empty()) parts.push_back("test " + origin.test);
  if (origin.rank) parts.push_back(text("rank {}{}", *origin.rank, origin.host.empty() ? "" : " on " + origin.host));
  for (const std::string& word : origin.command) words.push_back(shell_word(word));
  if (!words.empty()) parts.push_back("command " + join(words, " "));
  constexpr std::size_t longest = 1000;
  const std::string whole = join(parts, ", ");
  return printable(whole.size() > longest ? whole.substr(0, longest) + "..." : whole);
}

std::string render(const BasicFinding<Frames>& finding, Style style, const Origin& origin) {
  const Painter paint{style.color};
  std::string result = paint(style_of(finding.level), printable(text("{}[{}]", name_of(finding.level), finding.rule))) +
                       paint(bold, ": " + printable(finding.message)) + "\n";

  const Frame* frame = blamed_frame(finding);
  const std::string source = frame != nullptr ? source_line(*frame) : "";
  const std::string label = text("{:>2}", frame == nullptr || source.empty() ? "" : std::to_string(frame->line));
  const std::string margin(label.size(), ' '), bar = paint(gutter_style, margin + " |");
  if (frame != nullptr) {
    const bool is_whole = style.whole_path && !frame->file.empty();
    result += text("{}{} {}\n", margin, paint(gutter_style, "-->"),
                   printable(is_whole ? text("{}:{}", frame->file, frame->line) : location(*frame)));
  }
  if (!source.empty() || !finding.details.empty()) {
    result += bar + "\n";
    if (!source.empty()) result += text("{}   {}\n", paint(gutter_style, label + " |"), source);
    for (const std::string& detail : finding.details) result += text("{}   {}\n", bar, printable(detail));
    result += bar + "\n";
  }
  if (!finding.device) {
    result += render(finding.stack, style, frames_of_finding);
  } else if (const Frames inside = whole_stack(finding.device, {});
             inside.size() > 1 || frame != blamed_device_frame(finding)) {
    result += render_frames(inside);
  }
  for (const auto& note : notes_with_launch(finding))
    result += render(note, style, finding.device && note.stack == finding.stack ? frames_of_finding : frames_of_note);
  if (const std::string where = describe(origin); !where.empty())
    result += text("{}: in {}\n", paint(bold, "note"), where);
  return result + text("{}: {}\n      more: cuvet --explain {}\n\n", paint(help_style, "help"), printable(finding.help),
                       printable(finding.rule));
}

std::string render(std::vector<KernelRow> table) {
  std::stable_sort(table.begin(), table.end(),
                   [](const KernelRow& a, const KernelRow& b) { return a.launches > b.launches; });
  const auto line = [](auto... cells) { return text("{:>10} {:>10} {:>9} {:>8} {:>8} {:>9} {:>9}  {}\n", cells...); };
  std::string result =
      line("launches", "parameters", "registers", "shared", "local", "max block", "occupancy", "kernel");
  for (const KernelRow& k : table) {
    result += line(number(k.launches), number(k.parameters), k.registers, number(k.shared), number(k.local),
                   number(k.largest_block), text("{}%", k.occupancy), printable(shorten(k.name)));
  }
  return result;
}

std::string title(const BasicFinding<Frames>& finding) {
  const Frame* frame = blamed_frame(finding);
  return printable(
      text("{}[{}]{}", name_of(finding.level), finding.rule, frame != nullptr ? " at " + location(*frame) : ""));
}

}  // namespace cuvet
