// A rewritten kernel as the driver has loaded it into one context, beside the original.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <mutex>

#include "model/instrumented_kernel.hpp"
#include "session/device/driver.hpp"
#include "session/instrumented/obstacle.hpp"

namespace cuvet {

// Every method needs the context to be current.
class InstrumentedFunction {
 public:
  InstrumentedFunction(const Kernel& original, std::shared_ptr<const InstrumentedKernel> code);

  struct Choice {
    CUfunction function = nullptr;
    Obstacle obstacle = {};             // without a function, unless the launch is invalid
    std::uint64_t resident_blocks = 0;  // on the whole device
    std::uint32_t shared_words = 0;     // as in abi::Launch
  };
  // A function that accepts the launch exactly when the original would. `may_load` is asked before a module is loaded.
  Choice choose(const Configuration& configuration, const std::function<bool()>& may_load);

  [[nodiscard]] const InstrumentedKernel& code() const { return *code_; }
  // The addresses of InstrumentedKernel::variables in this context.
  [[nodiscard]] const std::vector<Address>& variables() const { return variables_; }

  // Waits for running kernels, as the program's own unloading does.
  void unload();

 private:
  // The checks need registers. The first build may take those that its first launch can spare; the second is held to
  // the original's, for launches whose blocks would otherwise not fit on the device. It also serves if the driver
  // refuses the first.
  struct Build {
    bool is_tried = false;
    CUmodule module = nullptr;
    CUfunction function = nullptr;
    CUresult failure = CUDA_SUCCESS;
  };

  void load(Build& build, const std::string& ptx);
  [[nodiscard]] bool fits(CUfunction function, const Configuration& configuration) const;
  void copy_attributes(CUfunction function) const;

  const std::shared_ptr<const InstrumentedKernel> code_;
  const std::string name_;
  CUfunction original_;
  std::vector<Address> variables_;
  bool lacks_variable_ = false;

  std::mutex mutex_;  // a thread that launches a kernel which another is loading waits, as it would in the driver
  std::array<Build, 2> builds_;
  std::map<std::array<std::uint64_t, 5>, Choice> chosen_;  // by the shape of a launch
};

}  // namespace cuvet
