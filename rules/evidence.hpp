// What every rule is given, and the words that rules share for memory.
#pragma once

#include <optional>

#include "model/finding.hpp"
#include "model/model.hpp"
#include "model/world.hpp"

namespace cuvet {

using Verdict = std::optional<Finding>;

struct Evidence {
  const Model& model;
  World& world;

  // CUDA's memory at an address: from the range table, else from the driver.
  [[nodiscard]] std::optional<Allocation> allocation_at(Address address) const;
  // The record of freed memory at an address, unless the driver says that it is in use again.
  [[nodiscard]] const Freed* freed_at(Address address) const;
  // Ordinary host memory, which CUDA has never been told about.
  [[nodiscard]] bool is_pageable(Address address) const;

  [[nodiscard]] std::string describe(const Allocation& allocation) const;
  // "the start of a 400-byte heap block", and in `finding` a note on where it came from.
  std::string locate(Address address, StackId running, Finding& finding) const;
  // "kernel `scale`"
  [[nodiscard]] std::string kernel_name(const Kernel& kernel, StackId launch) const;
  // Records the launch's kernel in the finding, where suppressions look for it.
  void blame(Finding& finding, const Launch& launch) const {
    finding.kernel = world.facts(*launch.kernel, launch.call.stack).signature.name;
  }
};

std::string describe(const HostObject& object);
std::string describe(const Configuration& configuration);
std::string describe(const Stream& stream);

void note_origin(Finding& finding, const Allocation& allocation);
void note_origin(Finding& finding, const HostObject& object);
void note_origin(Finding& finding, const Freed& freed);

}  // namespace cuvet
