#include "inspect/signature.hpp"

#include "inspect/demangle.hpp"
#include "inspect/frames.hpp"

namespace cuvet {

Signature read_signature(const std::string& kernel, const Places& launch) {
  if (kernel.starts_with("_Z")) return signature_from_name(kernel);
  // An extern "C" name says nothing, but the name of its stub is mangled all the same.
  for (const Place& place : launch) {
    for (const Frame& frame : frames_at(place)) {
      const std::string mangled = kernel_of_stub(frame.function);
      if (demangle(mangled) == kernel) return signature_from_name(mangled);
    }
  }
  return signature_from_name(kernel);
}

}  // namespace cuvet
