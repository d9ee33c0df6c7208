// All that libcuvet.so and the stand-in, lib/cuvet/libcuvet-stand-in.so, know of each other.
//
// In a dry run the hooks call the stand-in's functions in place of the real ones. The stand-in runtime reaches the
// stand-in driver through cuvet's exports, as the real one does, so the same hooks and rules do the checking.
// Each library has its own C++ runtime, so only plain data crosses this interface, and no exception does.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace cuvet::dryrun {

// What the stand-in is given. It copies this, and may call the functions from any thread, so they take no lock.
struct Setup {
  std::span<const unsigned> devices;  // 90 for sm_90. Empty for one device, the newest that the program has code for
  bool executes = true;               // false under --light
  double budget_seconds = 60;         // for all kernels of the process; 0 for no limit
  bool shows_progress = true;         // false under --quiet

  // cuvet's entry for a function of the driver or runtime, such as "cuMemcpy_ptds". Null for an unknown name.
  void* (*exported_hook)(std::string_view name) = nullptr;
  // The same for a driver function that cuGetProcAddress hands out.
  void* (*looked_up_hook)(std::string_view name) = nullptr;
  // Whether the calling thread is inside a _ptds or _ptsz function, for which stream 0 is the thread's own.
  bool (*in_per_thread_call)() = nullptr;
};

// Something that the stand-in left undone. The texts live as long as the process.
struct Omission {
  std::string_view what;    // completes "not checked: "
  std::string_view remedy;  // may be empty
  std::string_view kernel;  // may be empty
  // Since this omission was last taken. Memory holds unreal results after a skipped launch.
  std::uint64_t skipped_launches = 0;
  bool was_polling = false;  // one of them was given up while all its threads waited for a value
};

// A launch that has not finished. The texts and the frames last until the function that gave it is called again.
struct UnfinishedLaunch {
  struct Frame {
    std::string_view function, file;
    unsigned line = 0;
  };
  using Triple = std::array<std::uint32_t, 3>;

  std::uint64_t number = 0;
  std::string_view mangled_name, name;
  Triple grid = {}, block = {};
  std::uint64_t blocks_finished = 0;
  bool polls = false;  // all its threads wait for a value to change
  // Where one thread loops or waits. There is no frame until a block has run for long.
  std::span<const Frame> stack;
  Triple block_index = {}, thread_index = {};
  std::string_view deadlock;  // why it can never finish
};

// No function here calls back into the session, so each may be called with the session's lock held.
struct StandIn {
  // A driver or runtime function, by its name without _ptds or _ptsz. Null for one that is not modelled.
  // "NAME@12" is CUDA 12's form of a runtime function, where that differs.
  void* (*function_named)(std::string_view name);
  // The same for cuvet's own calls: nothing is said of the code that these load, or of the nodes that they add.
  void* (*function_for_cuvet)(std::string_view name);
  // These stand for every function that is not modelled.
  int (*unsupported_driver_call)();
  int (*unsupported_runtime_call)();
  // Any function of cuBLAS, by its declaration and its arguments, as cublas::Routine takes them.
  int (*call_cublas)(const char* declaration, const std::uint64_t* arguments);

  // Makes the static runtime of a loaded file jump to cuvet's hooks. `inside` is an address in a shared library whose
  // constructors have not run yet, or null for the program.
  void (*redirect_runtime)(const void* inside);

  // Ask after each call of the driver, until it gives false, and at exit. With nothing to take it costs one load.
  bool (*take_omission)(Omission& omission);
  // The launches that have executed to their end or to a fault since this was last asked, those of graphs included.
  std::uint64_t (*take_executed_launches)();
  // The oldest launch that is executing, if any. One thread asks at a time.
  bool (*oldest_launch)(UnfinishedLaunch& launch);
  // The launch whose threads could never go on, after its context has failed with CUDA_ERROR_LAUNCH_TIMEOUT.
  bool (*take_deadlock)(UnfinishedLaunch& launch);
};

inline constexpr const char* library_file = "libcuvet-stand-in.so";
inline constexpr const char* entry_name = "cuvet_stand_in";

// The library's only export. A later call gives the same object and ignores `setup`.
using Entry = const StandIn* (*)(const Setup& setup);

}  // namespace cuvet::dryrun
