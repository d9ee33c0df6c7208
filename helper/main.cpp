// cuvet-helper: one per process that uses CUDA. It reads binaries and writes reports, so that neither a damaged
// file nor a full disk can harm the program, and so that a crash of the program loses nothing.
#include <sys/stat.h>
#include <unistd.h>

#include "channel/codec.hpp"
#include "helper/ledger.hpp"
#include "helper/questions.hpp"

namespace cuvet {
namespace {

class Server {
 public:
  Server(const Options& options, pid_t watched, bool reports, Mailbox& mailbox, ino_t mailbox_inode)
      : watched_(watched), mailbox_(mailbox), mailbox_inode_(mailbox_inode) {
    if (reports) ledger_.emplace(options, watched, mailbox);
  }

  void run() {
    while (!finished_) {
      if (mailbox_.await(Mailbox::Turn::helper, std::chrono::milliseconds(50))) {
        const auto request = decode<message::Request>(mailbox_.message());
        mailbox_.pass(Mailbox::Turn::program, std::visit([this](const auto& r) { return reply_to(r); }, request));
      } else if (!is_running(watched_) || has_called_exec()) {
        finish(mailbox_.ending, {});
      }
    }
  }

 private:
  // An exec that succeeds takes the mailbox out of the process.
  [[nodiscard]] bool has_called_exec() const {
    if (mailbox_.ending != Mailbox::Ending::exec) return false;
    const std::string mappings = read_file(text("/proc/{}/maps", watched_));
    return !mappings.empty() && !contains(mappings, text(" {} ", mailbox_inode_));
  }

  void finish(Mailbox::Ending ending, const std::vector<KernelRow>& kernels) {
    finished_ = true;
    if (ledger_) ledger_->finish(ending, kernels);
  }

  std::string reply_to(const message::Question& question) { return questions_.answer(question); }
  template <class Request>
  std::string reply_to(const Request& request) {
    return encode(answer(request));
  }

  message::Done answer(const message::SetFiles& m) {
    space_.set_files(m.files);
    return {};
  }
  message::Done answer(const message::AddPythonFrames& m) {
    space_.add_python_frames(m.frames);
    return {};
  }
  message::Done answer(const message::Replay& m) {
    if (ledger_) ledger_->set_replaying(m.begins);
    return {};
  }
  bool answer(const message::Draft& m) {
    return ledger_.value().draft(
        m.id, convert_stacks(m.finding, [this](const RawStack& stack) { return space_.find(stack); }),
        m.pytest_current_test);
  }
  message::Done answer(const message::StandBy& m) {
    ledger_.value().stand_by(convert_stacks(m.finding, [this](const RawStack& stack) { return space_.find(stack); }),
                             m.pytest_current_test);
    return {};
  }
  message::Done answer(const message::SetTally& m) {
    ledger_.value().set_tally(m);
    return {};
  }
  bool answer(const message::Publish& m) { return ledger_.value().publish(m.id, m.level); }
  std::string answer(const message::Foresee& m) { return ledger_.value().foresee(m.id, m.level); }
  message::Done answer(const message::AddNote& m) {
    ledger_.value().add_note(m.id, {m.note.message, space_.find(m.note.stack), m.note.device});
    return {};
  }
  message::Done answer(const message::AddGap& m) {
    if (ledger_) ledger_->add_gap(m.id, m.gap);
    return {};
  }
  message::Done answer(const message::AddUnmodelled& m) {
    ledger_.value().add_unmodelled(m.call);
    return {};
  }
  message::Done answer(const message::EndTest& m) {
    ledger_.value().end_test(m.name);
    return {};
  }
  message::Done answer(const message::Finish& m) {
    finish(m.failed ? Mailbox::Ending::failed : Mailbox::Ending::succeeded, m.kernels);
    return {};
  }

  pid_t watched_;
  Mailbox& mailbox_;
  ino_t mailbox_inode_;
  AddressSpace space_;
  Questions questions_{space_};
  std::optional<Ledger> ledger_;
  bool finished_ = false;
};

}  // namespace
}  // namespace cuvet

int main(int argc, char** argv) try {
  using namespace cuvet;
  if (argc != 3) throw UsageError("cuvet-helper is started by libcuvet.so, not by hand");
  struct stat shared {};
  fstat(Mailbox::helper_descriptor, &shared);
  Mailbox& mailbox = Mailbox::attach(Mailbox::helper_descriptor);
  // The program's limit on open files may be low, so only stderr is kept.
  raise_descriptor_limit();
  occupy_standard_descriptors();
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, Mailbox::helper_descriptor}) close(fd);
  const Options options = parse_environment(environ).options;
  Server(options, std::stoi(argv[1]), argv[2] == std::string_view("report"), mailbox, shared.st_ino).run();
  return 0;
} catch (const std::exception& error) {
  cuvet::say(error.what());
  return cuvet::own_failure_status;
}
