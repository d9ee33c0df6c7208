#include "report/collector.hpp"

#include <algorithm>

#include "report/render.hpp"

namespace cuvet {
namespace {

std::string place_of(const BasicFinding<Frames>& finding) {
  std::string key = text("{} {}", finding.rule, name_of(finding.level));
  for (const Frame& frame : finding.stack) key += text(" {}+{}", frame.module, frame.offset);
  return key;
}

}  // namespace

void Collector::add(const Record& record) {
  std::visit([this](const auto& r) { take(r); }, record);
}

void Collector::take(const Report& report) {
  const auto [place, is_new] = by_place_.try_emplace(place_of(report.finding), mistakes_.size());
  by_id_[report.id] = place->second;
  if (is_new) {
    mistakes_.push_back({report});
    print_(render(report.finding, color_));
  }
  mistakes_[place->second].counts[report.id] = 1;
}

void Collector::take(const Update& update) {
  const auto known = by_id_.find(update.id);
  if (known == by_id_.end()) return;
  Mistake& mistake = mistakes_[known->second];
  mistake.counts[update.id] = update.count;
  for (const auto& note : update.notes) {
    if (!mistake.later_notes.insert(note.message).second) continue;
    print_(text("cuvet: more on {}\n{}\n", title(mistake.report.finding), render(note, color_)));
  }
}

void Collector::take(const KernelRow& row) {
  // Overloads share a name.
  const auto known = std::find_if(kernels_.begin(), kernels_.end(), [&row](const KernelRow& k) {
    return k.name == row.name && k.parameters == row.parameters && k.registers == row.registers;
  });
  known != kernels_.end() ? void(known->launches += row.launches) : kernels_.push_back(row);
}

void Collector::take(const Summary& summary) {
  ++processes_;
  total_.calls += summary.calls;
  total_.launches += summary.launches;
  total_.copies += summary.copies;
  total_.notes += summary.notes;
  total_.suppressed += summary.suppressed;
  total_.unmodelled.insert(summary.unmodelled.begin(), summary.unmodelled.end());
  total_.gaps.insert(summary.gaps.begin(), summary.gaps.end());
}

std::uint64_t Collector::count(Level level) const {
  return static_cast<std::uint64_t>(std::count_if(
      mistakes_.begin(), mistakes_.end(), [level](const Mistake& m) { return m.report.finding.level == level; }));
}

bool Collector::fails() const {
  return options_.fail_on != Level::none && std::any_of(mistakes_.begin(), mistakes_.end(), [this](const Mistake& m) {
           return m.report.finding.level >= options_.fail_on;
         });
}

void Collector::print_summary() const {
  if (!kernels_.empty()) print_(render(kernels_));
  if (options_.quiet && mistakes_.empty()) return;
  std::string out;
  const auto line = [&out](const std::string& words) { out += "cuvet: " + printable(words) + "\n"; };

  bool lacks_lines = false;
  for (const Mistake& mistake : mistakes_) {
    std::uint64_t times = 0;
    for (const auto& [id, n] : mistake.counts) times += n;
    const std::size_t processes = mistake.counts.size();
    if (times > 1) {
      line(text("{} happened {} times{}", title(mistake.report.finding), number(times),
                processes > 1 ? " in " + counted(processes, "process") : ""));
    }
    const Frame* frame = blamed_frame(mistake.report.finding.stack);
    lacks_lines = lacks_lines || (frame != nullptr && frame->file.empty());
  }
  if (lacks_lines) line("build with -g to see files, lines and names; it does not slow the program");
  if (!total_.unmodelled.empty()) {
    line("not modelled: " + join({total_.unmodelled.begin(), total_.unmodelled.end()}, ", "));
  }
  for (const std::string& gap : total_.gaps) line("not checked: " + gap);

  std::string counts = counted(count(Level::error), "error") + ", " + counted(count(Level::warning), "warning");
  if (count(Level::note) > 0) {
    counts += ", " + counted(count(Level::note), "note");
  } else if (total_.notes > 0) {
    counts += text(", {} (see --show-notes)", counted(total_.notes, "note"));
  }
  line(text("{}; checked {}, {}{}", counts, counted(total_.launches, "launch"), counted(total_.copies, "copy"),
            processes_ > 1 ? " in " + counted(processes_, "process") : ""));
  print_(out);
}

}  // namespace cuvet
