// Where every stub of cuBLAS leads: before (judge), forward, after (record the status).
#include <tuple>

#include "common/log.hpp"
#include "interpose/cublas/functions.hpp"
#include "session/device/stand_in.hpp"
#include "session/host/spare_stack.hpp"
#include "session/session.hpp"
#include "session/startup.hpp"

namespace cuvet::cublas {
namespace {

constexpr int not_initialized = 1, pointer_mode_device = 1;

Words words_of(const Word* registers, const Word* frame) {
  constexpr std::size_t in_registers = 6;
  Words words;
  // Not memcpy: AddressSanitizer's would object to the words that are not arguments.
  for (std::size_t i = 0; i < words.size(); ++i)
    words[i] = *static_cast<const volatile Word*>(i < in_registers ? registers + i : frame + 1 + i - in_registers);
  return words;
}

// A function ignores the words after its last parameter.
int forward(const Target& target, const Words& words) {
  if (process_options().dry_run) return stand_in().call_cublas(target.declaration, words.data());
  if (target.real == nullptr) return not_initialized;
  return std::apply([&](auto... word) { return reinterpret_cast<int (*)(decltype(word)...)>(target.real)(word...); },
                    words);
}

// Nothing for a handle that cuBLAS refuses.
std::optional<int> pointer_mode(const Target& target, Word handle) {
  int mode = 0;
  const Words words = {handle, raw(address_of(&mode))};
  const int result =
      process_options().dry_run
          ? stand_in().call_cublas("cublasGetPointerMode_v2(cublasHandle_t handle, cublasPointerMode_t* mode)",
                                   words.data())
      : target.get_pointer_mode != nullptr ? target.get_pointer_mode(handle, &mode)
                                           : not_initialized;
  return result == 0 ? std::optional(mode) : std::nullopt;
}

Call call_of(const Routine& routine, Session& session, const Address* return_slot) {
  return {routine.name(), Api::cublas, session.capture_from(return_slot),
          routine.name() == "cublasCreate" ? CallKind::creation : CallKind::other};
}

void before(const Target& target, const Words& words, const Address* return_slot, std::optional<RoutineCall>& call) {
  Session* session = Session::current();
  const std::optional<int> mode = session != nullptr ? pointer_mode(target, words[0]) : std::nullopt;
  if (!mode) return;
  call = target.routine.read(words);
  call->call = call_of(target.routine, *session, return_slot);
  call->context = driver().current_context();
  call->scalars_on_device = *mode == pointer_mode_device;
  session->tell(event::CublasBegins{*call});
}

void after(const Routine& routine, const std::optional<RoutineCall>& call, int result, const Address* return_slot) {
  // A call that fails for want of a driver has not started the session.
  Session* session = result != status::success ? Session::start() : Session::current();
  if (session == nullptr) return;
  session->count(&Counts::calls);
  if (log::tracing) log::trace(text("{} = {}", routine.name(), status::name(result, Api::cublas)));
  if (call) session->tell(event::CublasEnded{*call, result});
  const bool is_unmodelled = process_options().dry_run && result == status::cublas_not_supported;
  if (process_options().dry_run) report_dry_run(*session);
  // A dry run's refusal is cuvet's shortcoming and not the program's mistake, so it is named and never judged.
  if (is_unmodelled) {
    session->tell(event::WorkSkipped{});
    return session->unmodelled(routine.name());
  }
  if (result == status::success && !session->audits_calls()) return;
  const Call made = call ? call->call : call_of(routine, *session, return_slot);
  result == status::success ? session->succeeded(made)
                            : session->failed(made, result, Failure::Caller::program, Handle::none);
}

}  // namespace
}  // namespace cuvet::cublas

extern "C" int cuvet_cublas(unsigned entry, const cuvet::Word* registers, const cuvet::Word* frame) {
  using namespace cuvet;
  using namespace cuvet::cublas;
  const auto* return_slot = reinterpret_cast<const Address*>(frame);
  const auto with_room = [frame](auto work) { call_with_room(frame, [&work] { guarded_keeping_errno(work); }); };
  const Words words = words_of(registers, frame);
  const Target* target = nullptr;
  with_room([&] { target = &target_of(entry, *return_slot); });
  if (target == nullptr) return not_initialized;
  ThreadState& thread = this_thread.state;
  if (this_thread.in_cuvet || !thread.cublas.name.empty()) return forward(*target, words);

  thread.cublas.name = target->routine.name();
  std::optional<RoutineCall> call;
  if (!target->routine.family().empty()) with_room([&] { before(*target, words, return_slot, call); });
  // cuBLAS itself runs on the program's own stack.
  const int result = forward(*target, words);
  with_room([&] { after(target->routine, call, status::of_cublas(result), return_slot); });
  thread.cublas = {};
  thread.failing = {};
  return result;
}
