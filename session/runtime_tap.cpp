#include "session/runtime_tap.hpp"

#include <cstring>

#include "common/log.hpp"

namespace cuvet::runtime_tap {
namespace {

using Role = CallTraits::Role;

Address host_symbol(const RuntimeCall& call) {
  return Address{call.arguments[call.traits->role == Role::to_symbol ? 0 : 1]};
}

// The runtime checks a symbol's size itself, so the driver never sees a copy that passes its end.
event::SymbolCopyRefused refused_symbol_copy(const RuntimeCall& call, int result) {
  const Word* arguments = call.arguments;  // to, from, count, offset
  const bool uploads = call.traits->role == Role::to_symbol;
  return {call.call(),
          host_symbol(call),
          driver().current_context(),
          uploads,
          Address{arguments[uploads ? 1 : 0]},
          arguments[2],
          arguments[3],
          result};
}

// The runtime of CUDA 12 checks a launch's dimensions itself, so the driver never sees them.
Configuration refused_shape(const RuntimeCall& call) {
  const Word* arguments = call.arguments;  // the kernel, the grid, the block; or a pointer to the last two
  const bool is_ex = call.traits->role == Role::launch_ex;
  const auto* grid = is_ex ? reinterpret_cast<const char*>(arguments[0]) : reinterpret_cast<const char*>(arguments + 1);
  Configuration configuration;
  std::memcpy(&configuration.grid, grid, sizeof(Dim3));
  std::memcpy(&configuration.block, grid + (is_ex || call.arguments_are_packed ? sizeof(Dim3) : 2 * sizeof(Word)),
              sizeof(Dim3));
  return configuration;
}

void failed(Session& session, const RuntimeCall& call, int result) {
  const Role role = call.reached_driver ? Role::other : call.traits->role;
  if ((role == Role::to_symbol || role == Role::from_symbol) && result == status::invalid_value)
    session.tell(refused_symbol_copy(call, result));
  if ((role == Role::launch || role == Role::launch_ex) && result == status::invalid_configuration)
    session.launch_refused(call.call(), refused_shape(call), result);
  session.failed(call.call(), result, Failure::Caller::program, call.failed_context);
}

}  // namespace

bool needs_stack(int result) {
  const RuntimeCall& call = this_thread.runtime;
  if (this_thread.runtime_depth != 1 || call.stack != StackId::none) return false;
  if (result != status::success) return !status::is_benign(result);
  const Session* session = Session::current();
  return session != nullptr && session->audits_calls() && call.traits->kind != CallKind::last_error;
}

void leave(int result) {
  Session* session = Session::current();
  if (--this_thread.runtime_depth > 0 || session == nullptr) return;
  const RuntimeCall& call = this_thread.runtime;
  session->count(&Counts::calls);
  if (log::tracing) log::trace(text("{} = {}", call.traits->name, result));
  if (result == status::success ? !session->audits_calls() : status::is_benign(result)) return;
  if (call.traits->kind == CallKind::last_error) return session->last_error_fetched(call.call(), result);
  result == status::success ? session->succeeded(call.call()) : failed(*session, call, result);
}

void symbol_resolved(Session& session, Address device_address) {
  const Role role = this_thread.runtime_depth > 0 ? this_thread.runtime.traits->role : Role::other;
  if (role == Role::to_symbol || role == Role::from_symbol || role == Role::names_symbol)
    session.symbol_named({host_symbol(this_thread.runtime), device_address});
}

}  // namespace cuvet::runtime_tap
