// Asks NVML, which comes with the driver, what nvidia-smi would list.
#pragma once

#include "model/gpu_process.hpp"

namespace cuvet {

// Those that compute on the device with this PCI bus id. None if NVML is missing or cannot tell.
std::vector<GpuProcess> gpu_processes(const std::string& bus_id);

}  // namespace cuvet
