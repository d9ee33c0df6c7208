// The watched process's end of the mailbox. One thread uses it at a time.
#pragma once

#include <sys/types.h>

#include "channel/codec.hpp"
#include "channel/mailbox.hpp"
#include "channel/messages.hpp"

namespace cuvet {

class HelperLink {
 public:
  // A helper that only inspects writes no summary.
  enum class Purpose { report, inspect };

  // Starts `program` detached, and does not wait for it to be ready. Throws if it cannot.
  HelperLink(const std::string& program, Purpose purpose);

  // Throws if the helper has died or hangs.
  template <class Request>
  typename Request::Reply ask(Request request) {
    return decode<typename Request::Reply>(exchange(encode(message::Request(std::move(request)))));
  }

  [[nodiscard]] Mailbox& mailbox() const { return *mailbox_; }

 private:
  std::string_view exchange(std::string_view request);

  Mailbox* mailbox_;
  pid_t helper_;
};

}  // namespace cuvet
