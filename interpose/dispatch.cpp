// Where every stub leads.
#include <dlfcn.h>
#include <link.h>

#include "common/devices.hpp"
#include "common/log.hpp"
#include "cupti/tap.hpp"
#include "interpose/cublas/functions.hpp"
#include "interpose/frameworks/frameworks.hpp"
#include "interpose/newer_functions.hpp"
#include "session/device/stand_in.hpp"
#include "session/host/spare_stack.hpp"
#include "session/runtime_tap.hpp"
#include "session/startup.hpp"

namespace cuvet {
namespace {

using Role = CallTraits::Role;

void runtime_call(Intercepted& hook) {
  runtime_tap::enter({&hook.entry().traits, hook.registers(), false, hook.return_slot()});
  const int result = hook.forward();
  guarded([&] {
    if (!runtime_tap::needs_stack(result)) return;
    // A call that fails for want of a driver has not started the session.
    if (Session* session = Session::start()) this_thread.runtime.stack = session->capture_from(hook.return_slot());
  });
  guarded([result] { runtime_tap::leave(result); });
}

Failure::Caller caller_of(const Intercepted& hook) {
  // Whoever goes through cuGetProcAddress is a runtime or a language binding, with its own way to raise errors.
  if (!hook.entry().looked_up) return Failure::Caller::program;
  return cupti::is_blind() ? Failure::Caller::unseen_runtime : Failure::Caller::library;
}

void driver_call_ended(Intercepted& hook, int result) {
  Session& session = hook.session();
  if (log::tracing) log::trace(text("  {} = {}", hook.entry().traits.name, result));
  if (process_options().dry_run) report_dry_run(session);
  // The runtime tap tells how the program's call ended.
  if (this_thread.runtime_depth > 0) {
    if (!status::is_benign(result) && hook.context != Handle::none) this_thread.runtime.failed_context = hook.context;
    return;
  }
  session.count(&Counts::calls);
  if (result == status::success && session.audits_calls() && !hook.entry().looked_up) session.succeeded(hook.call());
  if (!status::is_benign(result)) session.failed(hook.call(), result, caller_of(hook), hook.context);
}

void driver_call(Intercepted& hook) {
  const Entry& entry = hook.entry();
  Session* session = Session::current();
  if (session == nullptr && entry.traits.role != Role::inert && entry.traits.role != Role::export_table)
    session = Session::start();
  ++this_thread.driver_depth;
  if (session != nullptr) {
    hook.attach(*session);
    const bool is_handled = guarded([&] {
      if (entry.handler.run != nullptr) entry.handler.run(hook);
      driver_call_ended(hook, hook.forward());
    });
    if (!is_handled) hook.restore_arguments(false);
  }
  hook.forward();
  --this_thread.driver_depth;
}

// A dry run's refusal is cuvet's shortcoming and not the program's mistake, so it is named and never judged.
void refuse(const Intercepted& hook) {
  Session* session = Session::start();
  if (session == nullptr) return;
  session->count(&Counts::calls);
  if (hook.entry().traits.role != Role::export_table) {
    session->tell(event::WorkSkipped{});
    return session->unmodelled(hook.entry().traits.name);
  }
  // A real runtime needs the driver's private tables. The compilers only look for its cache there.
  const std::vector<LoadedFile> files = loaded_files();
  const LoadedFile* file = file_holding(files, hook.return_address());
  const std::string_view who = file != nullptr ? base_name(file->path) : "a library";
  if (who.starts_with("libnvrtc") || who.starts_with("libnvJitLink")) return;
  session->tell(event::WorkSkipped{true});
  session->unmodelled(who);
  session->gap(
      {file == &files.front()
           ? text("{}: {}", who, stripped_runtime_advice)
           : text("calls of {}, which cannot work without the real driver; what followed them is unproven", who)});
}

void look_up(Intercepted& hook) {
  auto** found = hook.argument<void**>(1);
  if (hook.forward() != CUDA_SUCCESS || found == nullptr) return;
  void* const own = substitute_looked_up(*found);
  *found = own != *found ? own : watch_if_newer(hook, *found);
}

Word dispatch(Intercepted& hook) {
  const Entry& entry = hook.entry();
  ThreadTap& thread = this_thread;
  const bool was_per_thread = std::exchange(thread.per_thread_call, thread.per_thread_call || entry.per_thread);
  if (entry.unmodelled) {
    guarded([&hook] { refuse(hook); });
  } else if (entry.traits.role == Role::look_up) {
    guarded([&hook] { look_up(hook); });
  } else if (thread.in_cuvet || thread.driver_depth > 0) {
    // Another tool's call from inside the driver, or a signal handler's from inside cuvet.
  } else if (entry.api == Api::driver) {
    driver_call(hook);
  } else if (entry.traits.role != Role::plumbing) {
    runtime_call(hook);
  }
  const Word result = hook.finish();
  thread.per_thread_call = was_per_thread;
  return result;
}

bool is_cuda_library(void* handle) {
  link_map* file = nullptr;
  return dlinfo(handle, RTLD_DI_LINKMAP, &file) == 0 && base_name(file->l_name).starts_with("libcuda");
}

void* substituting_dlsym(void* handle, const char* name) {
  if (process_options().dry_run && is_hooked(name) && is_cuda_library(handle)) return exported_hook(name);
  void* found = real_dlsym()(handle, name);
  if (found != nullptr)
    guarded([&] { found = cupti::is_claim(name) ? cupti::yield_to(found) : substitute(name, found); });
  return found;
}

void* cublas_dlsym(void* handle, const char* name) {
  void* found = real_dlsym()(handle, name);
  if (found != nullptr) guarded([&] { found = cublas::substitute(name, found); });
  return found;
}

void* compiler_dlsym(void* handle, const char* name) {
  void* found = real_dlsym()(handle, name);
  return found != nullptr ? with_line_info(found) : nullptr;
}

void* python_module_dlsym(void* handle, const char* name) {
  if (link_map* file = nullptr; dlinfo(handle, RTLD_DI_LINKMAP, &file) == 0)
    guarded_keeping_errno([file] { before_python_module(file->l_name); });
  return real_dlsym()(handle, name);
}

// Fails as the program's own lookup would have, had cuvet not defined the name.
void* next_dlsym(void*, const char* name) {
  void* volatile found = real_dlsym()(RTLD_NEXT, name);  // not a tail call: RTLD_NEXT must count from cuvet
  return found;
}

}  // namespace

}  // namespace cuvet

extern "C" cuvet::Word cuvet_dispatch(unsigned index, const cuvet::Word* registers, const cuvet::Word* frame) noexcept {
  using namespace cuvet;
  Word result = 0;
  call_with_room(frame, [&] {
    Intercepted hook(entry_at(index), registers, frame);
    result = dispatch(hook);
  });
  return result;
}

// A sanitizer's runtime comes here before it is ready to be called back.
extern "C" [[gnu::no_sanitize("thread")]] cuvet::Dlsym cuvet_choose_dlsym(void* handle, const char* name) noexcept {
  using namespace cuvet;
  if (name == nullptr || handle == RTLD_NEXT) return real_dlsym();
  if (name[0] == 'P' && name[1] == 'y' && handle != RTLD_DEFAULT && std::string_view(name).starts_with("PyInit_"))
    return python_module_dlsym;
  const char* stem = name[0] == '_' && name[1] == '_' ? name + 2 : name;
  // RTLD_DEFAULT goes on from the global scope to the caller's own, which a call from cuvet would not reach.
  if (stem[0] == 'n' && stem[1] == 'v' && is_compiler_function(name))
    return handle != RTLD_DEFAULT || real_symbol(handle, name) != nullptr ? compiler_dlsym : real_dlsym();
  if (stem[0] != 'c' || stem[1] != 'u') return real_dlsym();
  if (handle != RTLD_DEFAULT && cublas::is_hooked(name)) return cublas_dlsym;
  if (!(is_hooked(name) || cupti::is_claim(name))) return real_dlsym();
  if (handle != RTLD_DEFAULT) return substituting_dlsym;
  // A program may probe for CUDA this way, and must not take cuvet's exports for a driver.
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (driver != nullptr) dlclose(driver);
  return driver != nullptr ? real_dlsym() : next_dlsym;
}
