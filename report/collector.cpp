#include "report/collector.hpp"

#include <algorithm>

#include "common/job.hpp"
#include "report/render.hpp"

namespace cuvet {
namespace {

// By the source where it is known, so that other builds and other checkouts of one mistake meet.
std::string place_of(const BasicFinding<Frames>& finding) {
  std::string key = text("{}\n{}\n{}", finding.rule, name_of(finding.level), finding.kernel);
  for (const Frame& frame : finding.stack) key += text("\n{} {}", frame.function, location(frame));
  return key;
}

constexpr std::size_t most_listed = 8;

// "ranks 0-3, 7"
std::string listed(std::string_view noun, std::vector<std::string> items, bool several) {
  if (items.size() > most_listed) {
    items[most_listed] = text("and {} more", number(items.size() - most_listed));
    items.resize(most_listed + 1);
  }
  return items.empty() ? "" : text("; {}{} {}", noun, several ? "s" : "", join(items, ", "));
}

std::vector<std::string> ranges(const std::set<unsigned>& numbers) {
  std::vector<std::string> result;
  unsigned first = 0;
  for (const unsigned n : numbers) {
    if (!numbers.contains(n - 1)) first = n;
    if (!numbers.contains(n + 1)) result.push_back(first == n ? std::to_string(n) : text("{}-{}", first, n));
  }
  return result;
}

}  // namespace

std::uint64_t Mistake::times() const {
  std::uint64_t sum = 0;
  for (const Sighting& sighting : sightings) sum += sighting.count;
  return sum;
}

std::string Mistake::repeats() const {
  std::set<std::string> processes, tests;
  std::set<unsigned> ranks;
  for (const Sighting& sighting : sightings) {
    processes.insert(sighting.process);
    if (sighting.origin.rank) ranks.insert(*sighting.origin.rank);
    if (!sighting.origin.test.empty()) tests.insert(sighting.origin.test);
  }
  if (processes.size() == 1) return counted(times(), "time");
  return printable(text("{} in {}{}{}", counted(times(), "time"), counted(processes.size(), "process"),
                        listed("rank", ranges(ranks), ranks.size() > 1),
                        listed("test", {tests.begin(), tests.end()}, tests.size() > 1)));
}

std::string Mistake::whole_text() const {
  std::string report = render(finding, false, sightings.front().origin);
  report.pop_back();  // the blank line between reports
  return times() > 1 ? text("{}note: it happened {}\n", report, repeats()) : report;
}

void Collector::add(const Record& record) {
  std::visit([this](const auto& r) { take(r); }, record);
}

void Collector::take(const Report& report) {
  const auto [place, is_new] = by_place_.try_emplace(place_of(report.finding), mistakes_.size());
  if (is_new) {
    mistakes_.push_back({report.finding});
    Origin shown = report.origin;
    if (shown.command == known_command_) shown.command.clear();
    // CTest counts such a line as one defect, and takes its words for the defect's type.
    const std::string mark = options_.for_ctest ? text("========= Cuvet {}\n", printable(report.finding.rule)) : "";
    print_(mark + render(report.finding, color_, shown));
  }
  std::vector<Mistake::Sighting>& sightings = mistakes_[place->second].sightings;
  by_id_[report.id] = {place->second, sightings.size()};
  const Origin& origin = report.origin;
  sightings.push_back({origin, text("{} {} {}", report.pid, origin.rank.value_or(0), origin.host)});
}

void Collector::take(const Update& update) {
  const auto known = by_id_.find(update.id);
  if (known == by_id_.end()) return;
  Mistake& mistake = mistakes_[known->second.first];
  mistake.sightings[known->second.second].count = update.count;
  auto& notes = mistake.finding.notes;
  for (const auto& note : update.notes) {
    if (std::any_of(notes.begin(), notes.end(), [&note](const auto& n) { return n.message == note.message; })) continue;
    notes.push_back(note);
    print_(text("cuvet: more on {}\n{}\n", title(mistake.finding), render(note, color_)));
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
  total_.suppressions.insert(summary.suppressions.begin(), summary.suppressions.end());
}

std::uint64_t Collector::count(Level level) const {
  return static_cast<std::uint64_t>(std::count_if(mistakes_.begin(), mistakes_.end(),
                                                  [level](const Mistake& m) { return m.finding.level == level; }));
}

bool Collector::fails(const Mistake& mistake) const {
  return options_.fail_on != Level::none && mistake.finding.level >= options_.fail_on;
}

bool Collector::fails() const {
  return std::any_of(mistakes_.begin(), mistakes_.end(), [this](const Mistake& m) { return fails(m); });
}

std::vector<std::string> Collector::closing_lines() const {
  if (!saw_cuda()) return {"saw no CUDA call, so nothing was checked"};
  std::vector<std::string> lines;
  if (!total_.unmodelled.empty())
    lines.push_back(printable("not modelled: " + join({total_.unmodelled.begin(), total_.unmodelled.end()}, ", ")));
  for (const std::string& gap : total_.gaps) lines.push_back(printable("not checked: " + gap));

  std::string counts = counted(count(Level::error), "error") + ", " + counted(count(Level::warning), "warning");
  if (count(Level::note) > 0) {
    counts += ", " + counted(count(Level::note), "note");
  } else if (total_.notes > 0) {
    counts += text(", {} (see --show-notes)", counted(total_.notes, "note"));
  }
  if (total_.suppressed > 0) counts += text(", {} suppressed", number(total_.suppressed));
  lines.push_back(text("{}; checked {}, {}{}", counts, counted(total_.launches, "launch"),
                       counted(total_.copies, "copy"), processes_ > 1 ? " in " + counted(processes_, "process") : ""));
  return lines;
}

void Collector::print_summary() const {
  if (!kernels_.empty()) print_(render(kernels_));
  if (options_.quiet && mistakes_.empty()) return;
  // The ranks of a job share a terminal.
  const std::optional<unsigned> rank = job_rank();
  const std::string prefix = rank && job_size() > 1 ? text("cuvet: rank {}: ", *rank) : "cuvet: ";
  std::string out;
  const auto line = [&](const std::string& words) { out += prefix + words + "\n"; };

  bool lacks_lines = false;
  for (const Mistake& mistake : mistakes_) {
    if (mistake.times() > 1) line(text("{} happened {}", title(mistake.finding), mistake.repeats()));
    const Frame* frame = blamed_frame(mistake.finding.stack);
    lacks_lines = lacks_lines || (frame != nullptr && frame->file.empty());
  }
  if (lacks_lines) line("build with -g to see files, lines and names; it does not slow the program");
  for (const std::string& words : closing_lines()) line(words);
  print_(out);
}

}  // namespace cuvet
