// The stand-in device and its contexts. There is one device.
#pragma once

#include <mutex>

#include "common/devices.hpp"
#include "dryrun/table.hpp"
#include "model/device_code.hpp"

namespace cuvet::dryrun {

// Guards all the stand-in driver's state. It is never held while the program's code runs or a wait goes on.
using Lock = std::unique_lock<std::recursive_mutex>;
Lock lock_device();

// State that must outlive every destructor of the program.
template <class T>
T& immortal() {
  static T* const instance = new T;
  return *instance;
}

// The runtime has registered an image. Without --device, the newest of these picks the model.
void offer_image(const void* start);
void withdraw_image(const void* start);
const DeviceModel& device_model();
Bytes total_memory();
int device_attribute(CUdevice_attribute which);

// Null if this thread has none.
CUcontext current_context();
// The error, if any, of a call that needs a context.
CUresult need_context();

}  // namespace cuvet::dryrun
