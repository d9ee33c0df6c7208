// The driver functions that cuvet models. A handler translates a call into events and never judges it.
#pragma once

#include <span>

#include "interpose/intercepted.hpp"

namespace cuvet {

// A name also stands for its _ptds and _ptsz forms.
struct HandlerRow {
  std::string_view name;
  Handler handler;
};

// Calls `function` with the leading arguments of the intercepted call, in the types that it declares.
template <auto function>
void typed(Intercepted& hook) {
  [&hook]<class... Args>(void (*)(Intercepted&, Args...)) {
    [&hook]<std::size_t... i>(std::index_sequence<i...>) { function(hook, hook.argument<Args>(i)...); }
    (std::index_sequence_for<Args...>());
  }(function);
}

std::span<const HandlerRow> launch_handlers();
std::span<const HandlerRow> graph_handlers();
std::span<const HandlerRow> copy_handlers();
std::span<const HandlerRow> memory_handlers();
std::span<const HandlerRow> stream_handlers();
std::span<const HandlerRow> context_handlers();
std::span<const HandlerRow> thorough_handlers();

// Null for a function whose result alone is watched.
const HandlerRow* handler_for(std::string_view name);

// Shared by the handlers of calls and of graph nodes.
void launch_node(Intercepted& hook, const CUDA_KERNEL_NODE_PARAMS& node);
void copy_node(Intercepted& hook, const CUDA_MEMCPY3D* shape);
void memset_node(Intercepted& hook, CUdeviceptr start, Bytes pitch, Bytes width, std::size_t rows);

// A launch's parts, in the forms that the driver takes them.
Configuration configuration_of(const CUDA_KERNEL_NODE_PARAMS& parameters);
Configuration configuration_of(const CUlaunchConfig& parameters);
std::optional<Bytes> packed_size(void** extra);
Blob gather_arguments(const std::vector<Slot>& slots, void** parameters, void** extra);

}  // namespace cuvet
