// What all of the stand-in shares: its lock, its way to fail a call, and its list of what it left undone.
#pragma once

#include <cuda.h>

#include <mutex>
#include <string>
#include <unordered_set>

#include "common/stand_in_interface.hpp"
#include "model/types.hpp"

namespace cuvet::dryrun {

// State that must outlive every destructor of the program.
template <class T>
T& immortal() {
  static T* const instance = new T;
  return *instance;
}

inline Setup& setup() { return immortal<Setup>(); }

// Guards everything in device/. Each function of the driver holds it, except while it waits or moves bytes.
// It is recursive because cuvet's handler of a crash inside a call asks the driver about the address.
inline std::recursive_mutex& device_mutex() { return immortal<std::recursive_mutex>(); }

class Unlocked {
 public:
  Unlocked() { device_mutex().unlock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { device_mutex().lock(); }
};

// Thrown inside a call, and returned by it.
struct Error {
  CUresult code;
};

inline void require(bool condition, CUresult otherwise = CUDA_ERROR_INVALID_VALUE) {
  if (!condition) throw Error{otherwise};
}

// What a parameter of the program points to.
template <class T>
T& given(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

template <class T, class Value>
void answer(T* out, Value value) {
  given(out) = static_cast<T>(value);
}

template <class T, class Value>
void answer_if_asked(T* out, Value value) {
  if (out != nullptr) answer(out, value);
}

// The base of an object whose address is a handle, so that a stale or wild handle can be refused.
template <class T>
class Handled {
 public:
  Handled() { live().insert(this); }
  Handled(const Handled&) = delete;
  Handled& operator=(const Handled&) = delete;
  ~Handled() { live().erase(this); }

  static bool exists(const T* handle) { return live().contains(handle); }
  static T& of(T* handle, CUresult otherwise = CUDA_ERROR_INVALID_HANDLE) {
    require(exists(handle), otherwise);
    return *handle;
  }

 private:
  static auto& live() { return immortal<std::unordered_set<const Handled*>>(); }
};

constexpr Bytes round_up(Bytes size, Bytes unit) { return (size + unit - 1) / unit * unit; }

// The omissions have a lock of their own.
void omit(std::string what, std::string remedy = {}, std::string kernel = {}, std::uint64_t skipped_launches = 0);
// For the next skipped launch that is taken.
void note_polling_was_given_up();
bool take_omission(Omission& omission);
bool has_skipped_a_launch();

}  // namespace cuvet::dryrun
