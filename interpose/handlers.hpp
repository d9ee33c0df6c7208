// The driver functions that cuvet models. A handler translates a call into events and never judges it.
#pragma once

#include <cudaTypedefs.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <span>
#include <tuple>

#include "interpose/intercepted.hpp"

namespace cuvet {

// A name also stands for its _ptds and _ptsz forms.
struct HandlerRow {
  std::string_view name;
  Handler handler;
};

// A handler's parameter for an argument that it does not read.
struct Unused {};

// A handler's parameter for an argument that it may change before the call is forwarded.
template <class T>
class Changeable {
 public:
  Changeable(Intercepted& hook, std::size_t position) : hook_(hook), position_(position) {}

  [[nodiscard]] T get() const { return hook_.argument<T>(position_); }
  void set(T value) const { hook_.set_argument(position_, std::bit_cast<Word>(value)); }

 private:
  Intercepted& hook_;
  std::size_t position_;
};

// The argument that cuda.h declares as `Declared`, in the type that a handler takes.
template <class Taken, class Declared>
Taken argument_as(Intercepted& hook, std::size_t position) {
  if constexpr (std::is_same_v<Taken, Unused>) {
    return {};
  } else if constexpr (std::is_same_v<Taken, Changeable<Declared>>) {
    return {hook, position};
  } else {
    constexpr bool is_address = std::is_same_v<Declared, CUdeviceptr> || std::is_same_v<Declared, void*> ||
                                std::is_same_v<Declared, const void*>;
    static_assert(std::is_same_v<Taken, Declared> ||
                      (std::is_pointer_v<Taken> && std::is_convertible_v<Declared, Taken>) ||
                      (std::is_same_v<Taken, Address> && is_address) ||
                      (std::is_same_v<Taken, Handle> && std::is_class_v<std::remove_pointer_t<Declared>> &&
                       std::is_pointer_v<Declared>),
                  "a handler's parameter does not fit the function's");
    return hook.argument<Taken>(position);
  }
}

template <auto handler, class... Declared, class... Taken>
constexpr Handler bind_handler(CUresult (*)(Declared...), void (*)(Intercepted&, Taken...)) {
  Handler bound{[](Intercepted& hook) {
    [&hook]<std::size_t... i>(std::index_sequence<i...>) {
      handler(hook, argument_as<Taken, std::tuple_element_t<i, std::tuple<Declared...>>>(hook, i)...);
    }
    (std::index_sequence_for<Taken...>());
  }};
  const std::array<bool, sizeof...(Declared)> is_stream = {std::is_same_v<Declared, CUstream>...};
  if (const auto found = std::find(is_stream.begin(), is_stream.end(), true); found != is_stream.end())
    bound.stream_position = static_cast<std::uint8_t>(found - is_stream.begin());
  return bound;
}

// `handler` takes the hook and the leading arguments of the function, whose type in cudaTypedefs.h is `Function`.
template <class Function, auto handler>
constexpr HandlerRow row(std::string_view name) {
  return {name, bind_handler<handler>(Function(), handler)};
}

std::span<const HandlerRow> launch_handlers();
std::span<const HandlerRow> graph_handlers();
std::span<const HandlerRow> copy_handlers();
std::span<const HandlerRow> memory_handlers();
std::span<const HandlerRow> stream_handlers();
std::span<const HandlerRow> context_handlers();
std::span<const HandlerRow> texture_handlers();

// Null for a function whose result alone is watched.
const HandlerRow* handler_for(std::string_view name);

// Takes a launch or a kernel node before, forward and after. `replace` changes the call's arguments.
// Returns the ticket of the instrumented kernel that the driver took, or 0.
abi::Ticket launch(Intercepted& hook, LaunchCall& call, const std::function<void(const KernelCall&)>& replace);

// The same for the copies of one call, or for a copy that is given to a graph's node. They need only their shapes.
void transfer(Intercepted& hook, std::span<Copy> copies, bool is_node = false);

// For a call that may wait for the kernels that are running: it loads code, pins memory or destroys a context.
inline int forward_blocking(Intercepted& hook) {
  const Session::Blocking blocking(hook.session(), hook.call());
  return hook.forward();
}

Copy copy_of(const CUDA_MEMCPY3D& shape);
// For any version of CUDA_MEMSET_NODE_PARAMS.
Copy memset_of(const auto& p) {
  return {{}, {Address{p.dst}, Claim::device, p.pitch}, {}, saturating_multiply(p.width, p.elementSize), p.height};
}

}  // namespace cuvet
