// What is known of the bytes in one allocation.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>

#include "common/interval_set.hpp"
#include "model/kernel.hpp"

namespace cuvet {

// Whether a word could be a pointer of the program's. Small numbers and most floats could not.
constexpr bool looks_like_address(std::uint64_t word) { return word >= 0x10000 && word < std::uint64_t{1} << 47; }

// The first bytes of a copy from the host.
struct Upload {
  static constexpr Bytes max_bytes = 1024;

  Blob bytes;
  Bytes size = 0;  // of the whole copy
  StackId stack = StackId::none;
  Moment at = 0;
  std::vector<std::pair<Bytes, Address>> pointers =
      {};  // the words that look like addresses, by offset in the allocation
};

// A copy or memset that covers only the start of its allocation, and that nothing has continued so far.
struct PartialCopy {
  std::string_view call;
  StackId stack = StackId::none;
  Bytes size = 0;
  bool is_memset = false;
  FindingId finding = FindingId::none;  // held against it
};

struct Contents {
  // A copy or a memset has written [offset, offset + size). `bytes` is what it wrote, if that is known.
  void write(Bytes offset, Bytes size, std::span<const std::uint8_t> bytes, StackId stack, Moment now);

  IntervalSet written;
  std::map<Bytes, Upload> uploads;  // by offset; they do not overlap
  std::optional<PartialCopy> partial, partial_download;
  Moment kernel_wrote = 0;  // the last launch that may have
  bool exposed = false;     // something that no hook sees may write it

  // A copy was reported for passing its end: a kernel that does so too is the same mistake.
  FindingId too_small = FindingId::none;

  // The type that a kernel last took it as, as the only parameter.
  std::shared_ptr<const Signature> element;

  // See fingerprint.
  mutable Moment judged_at = 0;
  mutable std::uint64_t oddness = 0;

 private:
  void keep(Bytes offset, Upload upload, std::span<const std::uint8_t> bytes);
};

}  // namespace cuvet
