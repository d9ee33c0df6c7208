// Launches a rewritten kernel on the executor as the session does on a device, and reads its records.
#pragma once

#include <gmock/gmock.h>

#include <bit>

#include "common/process.hpp"
#include "model/instrumented_abi.hpp"
#include "ptx/instrument/instrument.hpp"
#include "tests/execute/rig.hpp"

namespace cuvet::ptx::instrument {

using execute::shape;
using CheckKind = AccessCheck::Kind;

struct Recorded {
  abi::Record record;
  AccessCheck check;
  PointerOrigin origin;
  unsigned line = 0, other_line = 0;  // outermost in their functions

  [[nodiscard]] std::int64_t offset() const { return static_cast<std::int64_t>(record.address - record.bounds.start); }
};

// Buffers lie side by side, 512 bytes apart, in one mapping: as on a GPU, a small overrun does not fault.
class Host {
 public:
  static constexpr std::uint64_t arena_bytes = 1 << 20;

  Host(const std::string& ptx, std::string name, bool thorough = false)
      : code(instrument(Program(ptx), name, thorough)),
        name_(std::move(name)),
        rig_(code.refusal.empty() ? code.ptx : throw std::runtime_error(code.refusal)) {}

  template <class T>
  std::uint64_t upload(const std::vector<T>& values) {
    const std::uint64_t start = next_, size = values.size() * sizeof(T);
    next_ += (size + 511) / 512 * 512;
    std::memcpy(rig_.view(arena_).data() + (start - arena_.address), values.data(), size);
    buffers_.push_back({start, size});
    return start;
  }
  std::uint64_t ints(std::size_t count, int value = 0) { return upload(std::vector<int>(count, value)); }
  std::uint64_t unwritten_ints(std::size_t count) {
    const std::uint64_t start = ints(count);
    buffers_.back().written = pointer<std::uint32_t>(rig_.zeros<std::uint32_t>(count / 8 + 1).address);
    return start;
  }
  std::vector<int> download(std::uint64_t start, std::size_t count) {
    std::vector<int> values(count);
    std::memcpy(values.data(), rig_.view(arena_).data() + (start - arena_.address), count * sizeof(int));
    return values;
  }

  // Every argument is one 64-bit word.
  std::vector<Recorded> run(execute::Launch launch, const std::vector<std::uint64_t>& arguments) {
    const auto log = rig_.zeros<abi::Log>(1);
    std::vector<std::uint64_t> words = arguments;
    words.resize(arguments.size() + code.parameter_size / 8);
    const auto store = [&](Bytes place, const auto& value) {
      std::memcpy(&words.at(arguments.size() + place / 8), &value, sizeof value);
    };

    std::vector<abi::Buffer> table = buffers_;
    table.resize(std::bit_ceil(table.size()), {~std::uint64_t{0}, 0});
    const std::uint32_t shared_words = (rig_.program->kernel(name_)->static_shared + launch.dynamic_shared) / 4 + 512;
    const auto scratch = rig_.zeros<char>(sizeof(abi::Scratch) + slots * abi::slot_bytes(shared_words));
    store(0, abi::Launch{pointer<abi::Log>(log.address), ++launches_, pointer<abi::Buffer>(rig_.upload(table).address),
                         table.size(), pointer<abi::Scratch>(scratch.address), slots, shared_words});
    for (const InstrumentedKernel::Argument& argument : code.arguments)
      store(argument.place, bounds_of(arguments.at(argument.offset / 8), argument.tag));
    for (const InstrumentedKernel::Variable& variable : code.variables) store(variable.place, variables[variable.name]);

    launch.arguments = std::as_bytes(std::span(words));
    launch.host_threads = 1;
    outcome = execute::run(*rig_.program->kernel(name_), launch, rig_);
    return read(rig_.view(log).front());
  }

  const InstrumentedKernel code;
  std::map<std::string, std::uint64_t> variables;
  std::uint32_t slots = 4;
  execute::Outcome outcome;

 private:
  template <class T>
  static T* pointer(std::uint64_t address) {
    return reinterpret_cast<T*>(address);
  }

  [[nodiscard]] abi::Bounds bounds_of(std::uint64_t address, std::uint64_t tag) const {
    for (const abi::Buffer& buffer : buffers_) {
      if (address - buffer.start >= buffer.size) continue;
      return {buffer.start, buffer.size, tag | (address != buffer.start ? abi::Bounds::may_go_anywhere : 0),
              buffer.written};
    }
    return {0, 0, tag | abi::Bounds::may_go_anywhere};
  }

  [[nodiscard]] unsigned line_of(std::uint32_t check) const {
    const Frames& stack = code.checks.at(check).members.front().site.stack;
    return stack.empty() ? 0 : stack.back().line;
  }

  [[nodiscard]] std::vector<Recorded> read(const abi::Log& log) const {
    std::vector<Recorded> all;
    for (const abi::Record& record : std::span(log.records).first(log.written)) {
      const AccessCheck& check = code.checks.at(record.check);
      const PointerOrigin origin = check.kind == CheckKind::access
                                       ? code.origins.at(record.bounds.tag >> abi::Bounds::origin_shift)
                                       : check.origin;
      all.push_back({record, check, origin, line_of(record.check), line_of(record.other_check)});
    }
    return all;
  }

  std::string name_;
  execute::Rig rig_;
  execute::Buffer<char> arena_ = rig_.zeros<char>(arena_bytes);
  std::uint64_t next_ = arena_.address + 4096;
  std::vector<abi::Buffer> buffers_;
  std::uint64_t launches_ = 0;
};

inline void PrintTo(const Recorded& recorded, std::ostream* out) {
  *out << "kind " << static_cast<int>(recorded.check.kind) << " at lines " << recorded.line << " and "
       << recorded.other_line;
}

// The line of kernels.cu that ends in `// MARK`.
inline unsigned marked(const std::string& mark) {
  static const std::string source = read_file(SOURCE_DIR "/tests/instrument/kernels.cu");
  const std::string_view before = std::string_view(source).substr(0, source.find("// " + mark + "\n"));
  return static_cast<unsigned>(std::ranges::count(before, '\n')) + 1;
}

MATCHER_P2(IsAt, kind, mark, "") { return arg.check.kind == kind && arg.line == marked(mark); }

// The kernels of kernels.cu, built with -lineinfo and with -G.
class Compiled : public testing::TestWithParam<std::string> {
 protected:
  static std::string source() { return read_file(BINARY_DIR "/" + GetParam() + ".ptx"); }
};

}  // namespace cuvet::ptx::instrument
