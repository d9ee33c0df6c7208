// Where one process's records go: its JSON file, the launcher, its own text.
#pragma once

#include "common/process.hpp"
#include "report/collector.hpp"

namespace cuvet {

class Outputs {
 public:
  Outputs(const Options& options, pid_t pid);

  void write(const Record& record);
  // Writes what describes a whole run, unless a launcher will.
  void conclude();
  // While muted, records are counted and not written.
  void set_muted(bool muted) { muted_ = muted; }
  [[nodiscard]] bool fails() const { return collector_.fails(); }

 private:
  Descriptor open(const std::string& pattern);
  void append(Descriptor& file, std::string_view data);
  void print(std::string_view report);
  void send(std::string_view line);

  const Options& options_;
  pid_t pid_;
  bool muted_ = false;
  Descriptor json_, log_;
  std::vector<Descriptor> launchers_;  // those still there: a suite's, and a single test's inside it
  Collector collector_;
};

}  // namespace cuvet
