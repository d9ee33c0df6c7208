#include "interpose/handlers.hpp"
#include "interpose/startup.hpp"
#include "interpose/thorough.hpp"

namespace cuvet {
namespace {

struct Packed {
  const std::uint8_t* data = nullptr;
  std::optional<Bytes> size;
};

Packed unpack(void** extra) {
  Packed packed;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      packed.data = static_cast<const std::uint8_t*>(extra[1]);
    } else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[1] != nullptr) {
      packed.size = *static_cast<const std::size_t*>(extra[1]);
    } else {
      break;
    }
  }
  return packed;
}

// `into` has room for the kernel's parameters, and is all zero.
void gather(const std::vector<Slot>& slots, void** parameters, const Packed& packed, std::span<std::uint8_t> into) {
  if (parameters != nullptr) {
    for (const Slot& slot : slots) {
      // Most parameters are pointers or ints, and a copy of a constant size is one instruction.
      std::uint8_t* to = into.data() + slot.offset;
      const void* from = *parameters++;
      slot.size == 8   ? std::memcpy(to, from, 8)
      : slot.size == 4 ? std::memcpy(to, from, 4)
                       : std::memcpy(to, from, slot.size);
    }
  } else if (packed.data != nullptr) {
    std::memcpy(into.data(), packed.data, std::min(into.size(), packed.size.value_or(0)));
  }
}

// The arguments are read after the call: only if it succeeded are they known to be readable.
void launch(Intercepted& hook, Handle function, const Configuration& configuration, std::optional<CUstream> stream,
            void** parameters, void** extra) {
  this_thread.reached_driver = true;
  using Clock = std::chrono::steady_clock;
  const Clock::time_point began = hook.session->times_launches ? Clock::now() : Clock::time_point();
  const int result = hook.forward();
  const Clock::duration took = hook.session->times_launches ? Clock::now() - began : Clock::duration();
  Launch event{hook.call(), nullptr, configuration, hook.stream(stream.value_or(nullptr))};
  event.microseconds = static_cast<std::uint64_t>(took / std::chrono::microseconds(1));
  const bool recorded = !stream || hook.is_capturing(event.stream);
  if (!recorded) {
    hook.session->count(&Counts::launches);
    wait_for_launches_at_exit();
  }
  if (function == Handle::none || result == CUDA_ERROR_INVALID_HANDLE) return;

  const Packed packed = unpack(extra);
  event.packed_size = packed.size;
  hook.with_checker([&](Checker& checker) {
    event.kernel = hook.session->kernel(function);
    if (event.kernel == nullptr) return;
    if (result == CUDA_SUCCESS) {
      Blob& buffer = hook.session->argument_buffer;
      buffer.assign(event.kernel->parameter_bytes(), 0);
      gather(event.kernel->slots, parameters, packed, buffer);
      event.arguments = buffer;
    }
    checker.launches().launched(event, result, recorded, this_thread.state);
  });
  if (result == CUDA_SUCCESS && !recorded) thorough::after_launch(hook, event.stream);
}

void plain(Intercepted& hook, Handle function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
           unsigned bz, unsigned shared, CUstream stream, void** parameters, void** extra) {
  launch(hook, function, {{gx, gy, gz}, {bx, by, bz}, shared}, stream, parameters, extra);
}

void cooperative(Intercepted& hook, Handle function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                 unsigned bz, unsigned shared, CUstream stream, void** parameters) {
  launch(hook, function, {{gx, gy, gz}, {bx, by, bz}, shared, {}, true}, stream, parameters, nullptr);
}

void extended(Intercepted& hook, const CUlaunchConfig* given, Handle function, void** parameters, void** extra) {
  if (given == nullptr) return;
  launch(hook, function, configuration_of(*given), given->hStream, parameters, extra);
}

void unmodelled(Intercepted& hook) {
  hook.with_model([&](Model& model) {
    model.memory.may_have_written_anything();
    hook.session->remote.unmodelled(without_stream_suffix(hook.entry().name));
  });
}

constexpr HandlerRow rows[] = {
    {"cuLaunchKernel", typed<plain>},
    {"cuLaunchKernelEx", typed<extended>},
    {"cuLaunchCooperativeKernel", typed<cooperative>},
    {"cuLaunch", unmodelled},
    {"cuLaunchGrid", unmodelled},
    {"cuLaunchGridAsync", unmodelled},
    {"cuLaunchCooperativeKernelMultiDevice", unmodelled},
    {"cuMemBatchDecompressAsync", unmodelled},
};

}  // namespace

std::span<const HandlerRow> launch_handlers() { return rows; }

void launch_node(Intercepted& hook, const CUDA_KERNEL_NODE_PARAMS& node) {
  launch(hook, node.func != nullptr ? handle_of(node.func) : handle_of(node.kern), configuration_of(node), std::nullopt,
         node.kernelParams, node.extra);
}

Configuration configuration_of(const CUDA_KERNEL_NODE_PARAMS& p) {
  return {{p.gridDimX, p.gridDimY, p.gridDimZ}, {p.blockDimX, p.blockDimY, p.blockDimZ}, p.sharedMemBytes};
}

Configuration configuration_of(const CUlaunchConfig& p) {
  Configuration c{{p.gridDimX, p.gridDimY, p.gridDimZ}, {p.blockDimX, p.blockDimY, p.blockDimZ}, p.sharedMemBytes};
  for (const CUlaunchAttribute& attribute : std::span(p.attrs, p.attrs != nullptr ? p.numAttrs : 0)) {
    const CUlaunchAttributeValue& value = attribute.value;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) c.cooperative = value.cooperative != 0;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
      c.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
  }
  return c;
}

std::optional<Bytes> packed_size(void** extra) { return unpack(extra).size; }

Blob gather_arguments(const std::vector<Slot>& slots, void** parameters, void** extra) {
  Blob arguments(total_size(slots));
  gather(slots, parameters, unpack(extra), arguments);
  return arguments;
}

}  // namespace cuvet
