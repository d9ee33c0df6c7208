// Start-up, contexts and modules.
#include "cupti/tap.hpp"
#include "interpose/handlers.hpp"
#include "interpose/handles.hpp"
#include "session/image.hpp"
#include "session/startup.hpp"

namespace cuvet {
namespace {

void initialise(Intercepted& hook) {
  if (hook.forward() != CUDA_SUCCESS || this_thread.runtime_depth > 0) return;
  const std::vector<LoadedFile> files = loaded_files();
  bool has_shared_runtime = false;
  for (const LoadedFile& file : files) {
    if (!base_name(file.path).starts_with("libcudart")) continue;
    has_shared_runtime = true;
    if (is_hooked_runtime(file.path)) continue;
    hook.session().gap({"whether the program looks at the errors of a runtime that is not CUDA 12's or 13's",
                        "build it with CUDA 12 or 13", std::string(base_name(file.path))});
  }
  // A shared runtime is watched through its symbols. CUPTI is then needed only if the program has a copy of its own.
  if (!process_options().dry_run &&
      (!has_shared_runtime || file_holding(files, hook.return_address()) == &files.front()))
    cupti::start(hook.session());
}

template <class Module, class Source, Image (*read)(Source)>
void load_module(Intercepted& hook, const Module* module, Source source) {
  if (forward_blocking(hook) == CUDA_SUCCESS) hook.session().module_loaded(handle_of(*module), read(source));
}

void module_of_library(Intercepted& hook, const CUmodule* module, Handle library) {
  if (forward_blocking(hook) == CUDA_SUCCESS) hook.session().module_of_library(handle_of(*module), library);
}

void function_of_kernel(Intercepted& hook, const CUfunction* function, CUkernel kernel) {
  if (forward_blocking(hook) == CUDA_SUCCESS) hook.session().function_of_kernel(*function, kernel);
}

// Only a function with a handler is hooked for a runtime, whose failures in this one must be seen.
void watch_result(Intercepted& /*hook*/) {}

void unload_module(Intercepted& hook, Handle module) {
  if (forward_blocking(hook) == CUDA_SUCCESS) hook.session().destroyed(hook.call(), module);
}

void destroy_context(Intercepted& hook, Handle context) {
  if (forward_blocking(hook) != CUDA_SUCCESS || context == Handle::none) return;
  handles().stream_contexts.erase_value(context);
  handles().event_contexts.erase_value(context);
  hook.session().destroyed(hook.call(), context);
}

void retain_primary(Intercepted& hook, const CUcontext* context, CUdevice device) {
  if (hook.forward() == CUDA_SUCCESS) handles().primary_contexts.set(device, handle_of(*context));
}

void reset_primary(Intercepted& hook, CUdevice device) {
  destroy_context(hook, handles().primary_contexts.find(device).value_or(Handle::none));
}

void release_primary(Intercepted& hook, CUdevice device) {
  unsigned flags = 0;
  int active = 1;
  if (hook.forward() == CUDA_SUCCESS) driver().primary_state(device, &flags, &active);
  if (active == 0) reset_primary(hook, device);
}

constexpr HandlerRow context_rows[] = {
    row<PFN_cuInit_v2000, initialise>("cuInit"),
    row<PFN_cuDevicePrimaryCtxRetain_v7000, retain_primary>("cuDevicePrimaryCtxRetain"),
    row<PFN_cuDevicePrimaryCtxReset_v11000, reset_primary>("cuDevicePrimaryCtxReset"),
    row<PFN_cuDevicePrimaryCtxReset_v11000, reset_primary>("cuDevicePrimaryCtxReset_v2"),
    row<PFN_cuDevicePrimaryCtxRelease_v11000, release_primary>("cuDevicePrimaryCtxRelease"),
    row<PFN_cuDevicePrimaryCtxRelease_v11000, release_primary>("cuDevicePrimaryCtxRelease_v2"),
    row<PFN_cuCtxDestroy_v4000, destroy_context>("cuCtxDestroy_v2"),
    row<PFN_cuModuleLoad_v2000, load_module<CUmodule, const char*, image_in_file>>("cuModuleLoad"),
    row<PFN_cuModuleLoadData_v2000, load_module<CUmodule, const void*, image_at>>("cuModuleLoadData"),
    row<PFN_cuModuleLoadDataEx_v2010, load_module<CUmodule, const void*, image_at>>("cuModuleLoadDataEx"),
    row<PFN_cuModuleLoadFatBinary_v2000, load_module<CUmodule, const void*, image_at>>("cuModuleLoadFatBinary"),
    row<PFN_cuLibraryLoadData_v12000, load_module<CUlibrary, const void*, image_at>>("cuLibraryLoadData"),
    row<PFN_cuLibraryLoadFromFile_v12000, load_module<CUlibrary, const char*, image_in_file>>("cuLibraryLoadFromFile"),
    row<PFN_cuLibraryGetKernel_v12000, watch_result>("cuLibraryGetKernel"),
    row<PFN_cuLibraryGetModule_v12000, module_of_library>("cuLibraryGetModule"),
    row<PFN_cuKernelGetFunction_v12000, function_of_kernel>("cuKernelGetFunction"),
    row<PFN_cuModuleUnload_v2000, unload_module>("cuModuleUnload"),
    row<PFN_cuLibraryUnload_v12000, unload_module>("cuLibraryUnload"),
};

}  // namespace

std::span<const HandlerRow> context_handlers() { return context_rows; }

}  // namespace cuvet
