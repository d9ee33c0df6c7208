// Runs the program, passes signals on to it, and takes the records of every process below it.
#pragma once

#include <functional>
#include <list>

#include "common/process.hpp"
#include "report/record.hpp"

namespace cuvet {

class Supervisor {
 public:
  explicit Supervisor(std::function<void(const Record&)> take);
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor();

  // A private folder that lasts as long as the run.
  [[nodiscard]] const std::string& folder() const { return folder_; }

  // Returns the program's status as a shell gives it. Throws CannotRun.
  int run(const std::string& path, char** arguments);

  // Sends the program SIGTERM, unless it is the process `spared` or has ended. Returns whether it did.
  [[nodiscard]] bool terminate_unless(pid_t spared) const;

 private:
  struct Helper {
    Descriptor socket;
    pid_t watched = 0;
    bool summarised = false;
    std::string unread = {};
  };

  // Waits up to `milliseconds` for something to happen, and deals with it. False if nothing did.
  bool serve(int milliseconds);
  bool receive(Helper& helper);
  void pass_signal();
  void wait_for_last_words();

  std::function<void(const Record&)> take_;
  std::string folder_;
  Descriptor listener_, signals_;
  std::list<Helper> helpers_;
  std::set<pid_t> without_helper_;  // it died, and none has taken its place
  pid_t child_ = 0;
};

}  // namespace cuvet
