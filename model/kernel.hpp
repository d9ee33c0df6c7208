#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/behaviour.hpp"
#include "model/device_code.hpp"
#include "model/facts.hpp"

namespace cuvet {

struct KernelFacts {
  Signature signature;
  std::optional<Flow> flow;  // nothing without PTX
  std::string refusal = {};  // why there is no flow although there is PTX: "it calls a function through a pointer"

  [[nodiscard]] bool has_ptx() const { return flow || !refusal.empty(); }
  void serialize(auto& archive) { archive(signature, flow, refusal); }
};

struct Kernel : std::enable_shared_from_this<Kernel> {
  Handle handle{};  // none, with no name, if the runtime refused the launch: then only the device's limits are known
  std::vector<Slot> slots;
  // Its newest launch, for as long as the timeline keeps it alive; else 0.
  mutable Sequence last_launch = 0;
  std::string mangled_name;
  Handle module{};
  ImageId image = ImageId::none;
  unsigned architecture = 0;  // of the device that it runs on: 90 for sm_90

  // Asked of the helper at the first launch; see World::facts.
  mutable std::optional<KernelFacts> facts;

  [[nodiscard]] Bytes parameter_bytes() const { return total_size(slots); }
};

// What one kernel may be launched with on one device.
struct Limits {
  std::string device;
  Dim3 grid, block;
  std::uint64_t device_threads = 0;  // per block
  std::uint64_t kernel_threads = 0;  // per block: lowered by registers and by __launch_bounds__
  std::uint64_t registers = 0;       // per thread
  std::uint64_t block_registers = 0;
  Bytes static_shared = 0;
  Bytes dynamic_shared = 0;  // the most allowed as things stand
  Bytes opt_in_shared = 0;   // the most, static included, after cudaFuncSetAttribute
  Bytes local = 0;           // per thread
  Bytes max_local = 0;
  Bytes max_parameters = 0;
  bool supports_clusters = false;
  std::optional<Dim3> required_cluster;
  std::uint64_t max_cluster = 0;
  std::uint64_t multiprocessors = 0;
  std::uint64_t multiprocessor_threads = 0;
  std::uint64_t resident_blocks = 0;  // per multiprocessor, for this launch's block; 0 if unknown
};

}  // namespace cuvet
