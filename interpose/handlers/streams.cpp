// Streams, events and captures: what orders work, and what tells that it has finished.
#include "interpose/handlers.hpp"
#include "interpose/handles.hpp"

namespace cuvet {
namespace {

// Forwards a wait or a query about `context`. `finished` makes the event for its success.
template <class Finished>
void wait_for(Intercepted& hook, Handle context, Finished finished) {
  Session& session = hook.session();
  const Call call = session.marks_launches() ? hook.call() : hook.call_without_stack();
  const Sequence began = session.tell(event::Waiting{call});
  hook.context = context;
  Session::Blocking blocking(session, call);
  blocking.is_not_ready = hook.forward() == CUDA_ERROR_NOT_READY;
  if (hook.forward() != CUDA_SUCCESS) return;
  session.tell(finished(began));
  session.waited(call, context);
}

void wait_for_stream(Intercepted& hook) {
  const Stream stream = hook.stream();
  wait_for(hook, stream.context, [&](Sequence began) { return event::StreamFinished{stream, began}; });
}

Handle or_current(Handle context) { return context != Handle::none ? context : driver().current_context(); }

void wait_for_context(Intercepted& hook, Handle given) {
  const Handle context = or_current(given);
  wait_for(hook, context, [&](Sequence began) { return event::ContextFinished{context, began}; });
}

void wait_for_current_context(Intercepted& hook) { wait_for_context(hook, Handle::none); }

void wait_for_event(Intercepted& hook, CUevent event) {
  wait_for(hook, or_current(handles().event_contexts.find(event).value_or(Handle::none)),
           [event](Sequence) { return event::EventFinished{handle_of(event)}; });
}

// It succeeds only if both events have been reached.
void time_between_events(Intercepted& hook, Unused, CUevent start, CUevent end) {
  wait_for_event(hook, end);
  if (hook.forward() == CUDA_SUCCESS) hook.session().tell(event::EventFinished{handle_of(start)});
}

// What is captured becomes a node, and counts when its graph is launched.
std::optional<Stream> running_stream(Intercepted& hook) {
  const Stream stream = hook.stream();
  return hook.session().is_capturing(stream) ? std::nullopt : std::optional(stream);
}

// Told before the call: the host may learn of the stream's progress before that returns.
template <bool runs_host_function>
void signal_progress(Intercepted& hook) {
  if (const std::optional<Stream> stream = running_stream(hook))
    hook.session().tell(event::StreamSignals{*stream, runs_host_function});
}

// The time of a later launch does not begin while the stream does this.
template <void (*handle)(Intercepted&)>
void hold_up(Intercepted& hook) {
  handle(hook);
  if (const std::optional<Stream> stream = running_stream(hook); stream && hook.forward() == CUDA_SUCCESS)
    hook.session().held_up(*stream);
}

void order_after_unknown(Intercepted& hook) {
  if (const std::optional<Stream> stream = running_stream(hook))
    hook.session().tell(event::StreamWaitsForUnknown{*stream});
}

void write_value(Intercepted& hook, Unused, Address place) {
  hook.session().tell(event::Exposed{place});
  signal_progress<false>(hook);
}

void operate_on_memory(Intercepted& hook, Unused, unsigned count, const CUstreamBatchMemOpParams* operations) {
  bool waits = false;
  for (const CUstreamBatchMemOpParams& op : std::span(operations, operations != nullptr ? count : 0)) {
    if (op.operation == CU_STREAM_MEM_OP_WRITE_VALUE_32 || op.operation == CU_STREAM_MEM_OP_WRITE_VALUE_64) {
      write_value(hook, {}, Address{op.writeValue.address});
    } else if (op.operation == CU_STREAM_MEM_OP_WAIT_VALUE_32 || op.operation == CU_STREAM_MEM_OP_WAIT_VALUE_64) {
      waits = true;
    } else if (op.operation != CU_STREAM_MEM_OP_BARRIER && op.operation != CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES) {
      hook.session().unmodelled(hook.entry().traits.name);
    }
  }
  if (waits) hold_up<order_after_unknown>(hook);
}

// Another process may record an interprocess event, or wait for it and then tell this one.
void order_after_event(Intercepted& hook, Unused, CUevent event) {
  if (const std::optional<Stream> stream = running_stream(hook))
    hook.session().tell(event::StreamWaits{*stream, handle_of(event)});
  if (handles().interprocess_events.find(event)) hold_up<order_after_unknown>(hook);
}

void record_event(Intercepted& hook, CUevent event) {
  const std::optional<Stream> stream = running_stream(hook);
  if (!stream || hook.forward() != CUDA_SUCCESS) return;
  handles().event_contexts.set(event, stream->context);
  hook.session().tell(event::EventRecorded{handle_of(event), *stream});
  if (handles().interprocess_events.find(event)) signal_progress<false>(hook);
}

void record_context_event(Intercepted& hook, Handle context, CUevent event) {
  if (hook.forward() != CUDA_SUCCESS) return;
  handles().event_contexts.set(event, or_current(context));
  hook.session().tell(event::ContextEventRecorded{handle_of(event), or_current(context)});
}

void order_context_after_event(Intercepted& hook, Handle context, Handle event) {
  hook.session().tell(event::ContextWaits{or_current(context), event});
}

// A green context's streams are not told apart from those of the current context.
void record_green_event(Intercepted& hook, Unused, CUevent event) { record_context_event(hook, Handle::none, event); }
void order_green_after_event(Intercepted& hook, Unused, Handle event) {
  order_context_after_event(hook, Handle::none, event);
}

void export_event(Intercepted& /*hook*/, Unused, CUevent event) { handles().interprocess_events.set(event, true); }

void import_event(Intercepted& hook, const CUevent* event) {
  if (hook.forward() == CUDA_SUCCESS) export_event(hook, {}, *event);
}

void destroy_event(Intercepted& hook, CUevent event) {
  handles().event_contexts.erase(event);
  handles().interprocess_events.erase(event);
  hook.session().tell(event::EventDestroyed{handle_of(event)});
}

void create_stream(Intercepted& hook, const CUstream* handle, unsigned flags) {
  if (hook.forward() != CUDA_SUCCESS) return;
  handles().stream_contexts.set(*handle, driver().current_context());
  hook.session().tell(event::StreamCreated{hook.stream(*handle), (flags & CU_STREAM_NON_BLOCKING) == 0});
}

void create_green_stream(Intercepted& hook, const CUstream* handle, Unused, unsigned flags) {
  create_stream(hook, handle, flags);
}

void destroy_stream(Intercepted& hook, CUstream handle) {
  hook.session().stream_destroyed(hook.stream(handle));
  handles().stream_contexts.erase(handle);
}

void begin_capture(Intercepted& hook) {
  if (hook.forward() == CUDA_SUCCESS) hook.session().capture_begun();
}

void end_capture(Intercepted& hook) {
  const int result = hook.forward();
  if (result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED) hook.session().capture_ended();
}

constexpr HandlerRow stream_rows[] = {
    row<PFN_cuStreamSynchronize_v2000, wait_for_stream>("cuStreamSynchronize"),
    row<PFN_cuStreamQuery_v2000, wait_for_stream>("cuStreamQuery"),
    row<PFN_cuCtxSynchronize_v2000, wait_for_current_context>("cuCtxSynchronize"),
    row<PFN_cuCtxSynchronize_v13000, wait_for_context>("cuCtxSynchronize_v2"),
    row<PFN_cuEventSynchronize_v2000, wait_for_event>("cuEventSynchronize"),
    row<PFN_cuEventQuery_v2000, wait_for_event>("cuEventQuery"),
    row<PFN_cuEventElapsedTime_v2000, time_between_events>("cuEventElapsedTime"),
    row<PFN_cuEventElapsedTime_v12080, time_between_events>("cuEventElapsedTime_v2"),
    row<PFN_cuStreamWaitEvent_v3020, order_after_event>("cuStreamWaitEvent"),
    row<PFN_cuCtxWaitEvent_v12050, order_context_after_event>("cuCtxWaitEvent"),
    row<PFN_cuGreenCtxWaitEvent_v12040, order_green_after_event>("cuGreenCtxWaitEvent"),
    row<PFN_cuStreamWaitValue32_v8000, hold_up<order_after_unknown>>("cuStreamWaitValue32"),
    row<PFN_cuStreamWaitValue32_v11070, hold_up<order_after_unknown>>("cuStreamWaitValue32_v2"),
    row<PFN_cuStreamWaitValue64_v9000, hold_up<order_after_unknown>>("cuStreamWaitValue64"),
    row<PFN_cuStreamWaitValue64_v11070, hold_up<order_after_unknown>>("cuStreamWaitValue64_v2"),
    row<PFN_cuWaitExternalSemaphoresAsync_v10000, hold_up<order_after_unknown>>("cuWaitExternalSemaphoresAsync"),
    row<PFN_cuStreamWriteValue32_v8000, write_value>("cuStreamWriteValue32"),
    row<PFN_cuStreamWriteValue32_v11070, write_value>("cuStreamWriteValue32_v2"),
    row<PFN_cuStreamWriteValue64_v9000, write_value>("cuStreamWriteValue64"),
    row<PFN_cuStreamWriteValue64_v11070, write_value>("cuStreamWriteValue64_v2"),
    row<PFN_cuStreamBatchMemOp_v8000, operate_on_memory>("cuStreamBatchMemOp"),
    row<PFN_cuStreamBatchMemOp_v11070, operate_on_memory>("cuStreamBatchMemOp_v2"),
    row<PFN_cuSignalExternalSemaphoresAsync_v10000, signal_progress<false>>("cuSignalExternalSemaphoresAsync"),
    row<PFN_cuLaunchHostFunc_v10000, hold_up<signal_progress<true>>>("cuLaunchHostFunc"),
    row<PFN_cuStreamAddCallback_v5000, hold_up<signal_progress<true>>>("cuStreamAddCallback"),
    row<PFN_cuEventRecord_v2000, record_event>("cuEventRecord"),
    row<PFN_cuEventRecordWithFlags_v11010, record_event>("cuEventRecordWithFlags"),
    row<PFN_cuCtxRecordEvent_v12050, record_context_event>("cuCtxRecordEvent"),
    row<PFN_cuGreenCtxRecordEvent_v12040, record_green_event>("cuGreenCtxRecordEvent"),
    row<PFN_cuIpcGetEventHandle_v4010, export_event>("cuIpcGetEventHandle"),
    row<PFN_cuIpcOpenEventHandle_v4010, import_event>("cuIpcOpenEventHandle"),
    row<PFN_cuEventDestroy_v4000, destroy_event>("cuEventDestroy_v2"),
    row<PFN_cuStreamCreate_v2000, create_stream>("cuStreamCreate"),
    row<PFN_cuStreamCreateWithPriority_v5050, create_stream>("cuStreamCreateWithPriority"),
    row<PFN_cuGreenCtxStreamCreate_v12050, create_green_stream>("cuGreenCtxStreamCreate"),
    row<PFN_cuStreamDestroy_v4000, destroy_stream>("cuStreamDestroy_v2"),
    row<PFN_cuStreamBeginCapture_v10010, begin_capture>("cuStreamBeginCapture"),
    row<PFN_cuStreamBeginCapture_v10010, begin_capture>("cuStreamBeginCapture_v2"),
    row<PFN_cuStreamBeginCaptureToGraph_v12030, begin_capture>("cuStreamBeginCaptureToGraph"),
    row<PFN_cuStreamEndCapture_v10000, end_capture>("cuStreamEndCapture"),
};

}  // namespace

std::span<const HandlerRow> stream_handlers() { return stream_rows; }

}  // namespace cuvet
