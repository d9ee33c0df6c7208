// What a watched process asks its helper about binaries. Each question names the type of its reply, whose default
// value means "unknown". helper/questions.cpp has the answers.
#pragma once

#include <variant>

#include "model/frames.hpp"
#include "model/gpu_process.hpp"
#include "model/instrumented_kernel.hpp"
#include "model/kernel.hpp"

namespace cuvet::message {

struct Done {
  void serialize(auto&) {}
};

struct Demangle {
  using Reply = std::string;
  std::string name;
  void serialize(auto& archive) { archive(name); }
};

struct ReadResultUse {
  using Reply = ResultUse;
  RawStack stack;
  void serialize(auto& archive) { archive(stack); }
};

// Whether Thrust, CUB or libcu++ made the innermost call, and not the program's own code.
struct IsLibraryCall {
  using Reply = bool;
  RawStack stack;
  void serialize(auto& archive) { archive(stack); }
};

// The helper keeps the image under its id.
struct AddImage {
  using Reply = Done;
  ImageId id{};
  Image image;
  void serialize(auto& archive) { archive(id, image); }
};

// One kernel's code, as one device runs it.
struct KernelName {
  ImageId image{};
  unsigned device = 0;
  std::string name;
  void serialize(auto& archive) { archive(image, device, name); }
};

struct ReadKernel {
  using Reply = KernelFacts;
  KernelName kernel;
  RawStack launch;
  void serialize(auto& archive) { archive(kernel, launch); }
};

struct Rehearse {
  using Reply = Rehearsal;
  KernelName kernel;
  LaunchInput input;
  void serialize(auto& archive) { archive(kernel, input); }
};

struct CannotAssert {
  using Reply = bool;
  KernelName kernel;
  void serialize(auto& archive) { archive(kernel); }
};

struct Instrument {
  using Reply = InstrumentedKernel;
  KernelName kernel;
  bool thorough = false;
  std::vector<Slot> slots = {};  // as the driver gives them
  void serialize(auto& archive) { archive(kernel, thorough, slots); }
};

struct FindGlobal {
  using Reply = std::optional<HostObject>;
  Address address{};
  bool with_type = false;
  void serialize(auto& archive) { archive(address, with_type); }
};

// For each list of parts, the first symbol of a loaded file whose name has them all; 0 if there is none.
struct FindSymbols {
  using Reply = std::vector<Address>;
  Address in_file{};
  std::vector<std::vector<std::string>> names;
  void serialize(auto& archive) { archive(in_file, names); }
};

struct ReadLayout {
  using Reply = Signature;
  Address global{};
  void serialize(auto& archive) { archive(global); }
};

struct FindLocals {
  using Reply = std::vector<HostObject>;
  std::vector<LiveFrame> frames;
  void serialize(auto& archive) { archive(frames); }
};

struct ListGpuProcesses {
  using Reply = std::vector<GpuProcess>;
  std::string bus_id;
  void serialize(auto& archive) { archive(bus_id); }
};

using Question = std::variant<Demangle, ReadResultUse, AddImage, ReadKernel, Rehearse, ReadLayout, FindLocals,
                              FindGlobal, FindSymbols, CannotAssert, IsLibraryCall, Instrument, ListGpuProcesses>;

// Whether later questions depend on this one, so that a helper that takes a dead one's place must be asked it too.
inline bool is_replayed(const Question& question) {
  // Code that was made at run time is too large to keep twice: a new helper does without it.
  const auto* added = std::get_if<AddImage>(&question);
  return added != nullptr && added->image.bytes.empty();
}

}  // namespace cuvet::message
