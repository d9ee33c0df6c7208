// Gathers the records of one process or many, prints each mistake once, and gives the verdict.
#pragma once

#include <functional>
#include <map>

#include "common/options.hpp"
#include "report/record.hpp"

namespace cuvet {

class Collector {
 public:
  // `print` is given whole reports.
  Collector(const Options& options, bool color, std::function<void(std::string_view)> print)
      : options_(options), color_(color), print_(std::move(print)) {}

  void add(const Record& record);
  void print_summary() const;

  [[nodiscard]] bool fails() const;
  [[nodiscard]] bool saw_cuda() const { return total_.calls > 0 || !mistakes_.empty(); }

 private:
  struct Mistake {
    Report report;
    std::map<std::string, std::uint64_t> counts = {};  // by the id of each process's report
    std::set<std::string> later_notes = {};
  };

  void take(const Report& report);
  void take(const Update& update);
  void take(const KernelRow& row);
  void take(const Summary& summary);
  [[nodiscard]] std::uint64_t count(Level level) const;

  const Options& options_;
  bool color_;
  std::function<void(std::string_view)> print_;
  std::vector<Mistake> mistakes_;
  std::map<std::string, std::size_t> by_id_, by_place_;
  std::vector<KernelRow> kernels_;
  Summary total_;
  std::uint64_t processes_ = 0;
};

}  // namespace cuvet
