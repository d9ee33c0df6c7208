// Stacks, from return addresses to source lines.
#pragma once

#include <optional>

#include "model/types.hpp"

namespace cuvet {

// Return addresses, innermost first; then any Python frames, each as first_python_frame plus its number.
using RawStack = std::vector<Address>;
inline constexpr Address first_python_frame{std::uint64_t{1} << 63};

struct PythonFrame {
  std::string function, file;
  unsigned line = 0;

  auto operator<=>(const PythonFrame&) const = default;
  void serialize(auto& archive) { archive(function, file, line); }
};

// The registers of a call that has not returned, from which its local variables can be found.
struct LiveFrame {
  Address pc{}, rsp{}, rbp{}, cfa{};

  void serialize(auto& archive) { archive(pc, rsp, rbp, cfa); }
};

struct LoadedFile {
  std::string path;
  std::uint64_t bias = 0;  // added to the file's addresses
  Address begin{}, end{};

  void serialize(auto& archive) { archive(path, bias, begin, end); }
};

struct Frame {
  std::string function;  // empty if unknown
  std::string file;      // empty without debug information
  unsigned line = 0;
  std::string module = {};  // empty in device code
  std::uint64_t offset = 0;

  auto operator<=>(const Frame&) const = default;
  void serialize(auto& archive) { archive(function, file, line, module, offset); }
};

using Frames = std::vector<Frame>;

// A note that begins so offers one of several launches, and is printed on one line with its place.
inline constexpr std::string_view candidate_prefix = "it may be ";

// A place inside a kernel, and the thread that was there.
struct DeviceSite {
  Frames stack = {};  // innermost first, inlined calls included; no frame has a file without -lineinfo
  std::optional<Dim3> block = {}, thread = {};

  void serialize(auto& archive) { archive(stack, block, thread); }
};

}  // namespace cuvet
