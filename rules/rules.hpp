// The checks. Each is a function of an event and the evidence, and changes nothing.
#pragma once

#include "model/texture.hpp"
#include "rules/access_report.hpp"
#include "rules/suspects.hpp"

namespace cuvet::rules {

// A finding about freed memory, with the record of it. One buffer gives one report, however often it is used.
struct FreedUse {
  Verdict verdict;
  const Freed* freed = nullptr;
};

inline constexpr const char* graph_buffer_advice =
    "keep the buffer for as long as the graph, or update the node after replacing the buffer";

// Copies. Host memory is checked before the copy runs, since passing its end may crash the program.
Verdict host_copy_overflow(const Copy& copy, const Evidence& evidence);
Verdict device_copy_overflow(const Copy& copy, bool failed, const Evidence& evidence);
Verdict copy_direction(const Copy& copy, bool failed, const Evidence& evidence);
FreedUse dangling_copy(const Copy& copy, const Evidence& evidence);
Verdict invalid_copy(const Copy& copy, int result, const Evidence& evidence);
Verdict uninitialized_copy(const Copy& copy, const Allocation& source, const Evidence& evidence);
// A copy of the start of a buffer, judged by the type that kernels were given the buffer as. It stands only if no
// other copy completes it.
Verdict size_mismatch_by_type(const PartialCopy& copy, const Allocation& buffer, const Evidence& evidence);
// The same for a download, judged by the host memory that it leaves unfilled.
Verdict short_download(const Copy& copy, const PartialCopy& partial, const Allocation& buffer,
                       const Evidence& evidence);

// Launches that the driver refused, or whose arguments are wrong whatever the kernel does with them.
Verdict launch_limit(const Launch& launch, const Evidence& evidence);
Verdict argument_layout_mismatch(const Launch& launch, const Evidence& evidence);

// Launches, by what they certainly do through one pointer.
struct PointerFinding {
  KnownOrigin origin;
  Finding finding;
};
std::vector<PointerFinding> pointee_layout_mismatch(const Rehearsed& launch);
std::vector<PointerFinding> copy_size_mismatch(const Rehearsed& launch);

// Accesses, in order of precedence: the first rule that objects names the cause.
AccessVerdict missing_shared_memory(const Access& access, const Rehearsed& launch);
AccessVerdict host_pointer(const Access& access, const Rehearsed& launch);
AccessVerdict dangling_pointer(const Access& access, const Rehearsed& launch);
AccessVerdict invalid_pointer(const Access& access, const Rehearsed& launch);
AccessVerdict buffer_overflow(const Access& access, const Rehearsed& launch);
AccessVerdict misaligned_access(const Access& access, const Rehearsed& launch);

// The threads of a launch, under --thorough.
Finding shared_race(const FailedCheck& race, const Rehearsed& launch);
Finding barrier_divergence(const FailedCheck& check, const Rehearsed& launch);
Finding uninitialized_shared_read(const FailedCheck& read, const Rehearsed& launch);
// If a short copy is the cause, the finding is a copy-size-mismatch.
Verdict uninitialized_global_read(const FailedCheck& read, const Rehearsed& launch);
// `element` is the size that the kernel reads, and `name` that of its pointer.
Finding copy_left_out(const PartialCopy& copy, const Allocation& buffer, Bytes element, const OriginName& name);

// How long the launches from one call site have taken.
struct Pace {
  std::uint64_t quickest = ~std::uint64_t{0};
  std::uint64_t slow_launches = 0;
};
Verdict launch_queue_full(const Launch& launch, const Pace& pace, const Evidence& evidence);

// Memory. A free is judged only once the driver has refused it.
FreedUse invalid_free(const Call& call, Address address, const Evidence& evidence);
Verdict device_pointer_on_host(Address address, bool writes, StackId stack, const Evidence& evidence);
// It stands only if the program ends over the failure.
Finding out_of_memory(const event::AllocationRefused& request, const Evidence& evidence);
// Of one context, or of all.
std::vector<Finding> leak(std::optional<Handle> owner, const Evidence& evidence);

// With --thorough.
enum class Disturbance { changed, freed, changed_without_waiting };
Finding pending_source_disturbed(const Copy& copy, const Call& noticed_at, Disturbance how, const Evidence& evidence);
Finding guard_overwritten(const Allocation& buffer, Bytes distance, bool beyond_guard,
                          const std::vector<const PastLaunch*>& launches, StackId seen_at, const Evidence& evidence);

// Calls.
// Why a call failed.
struct Reason {
  std::vector<std::string> details;
  std::string help;
  std::vector<Note> notes = {};
};
std::optional<Reason> texture_refusal(const event::TextureRefused& texture, const Evidence& evidence);
Finding unchecked_error(const Failure& failure, const std::optional<Reason>& reason);
Finding unchecked_call(const Call& call);

// A launch that may have caused a fault: the oldest unfinished one from its call site.
struct Candidate {
  PastLaunch past;
  Launch launch;
  std::uint64_t count = 0;  // unfinished launches from the same site
  std::vector<Suspect> suspects = {};
};

// The fault convicts these, which are the only explanation among the candidates.
Finding host_pointer_after_fault(const Candidate& culprit, const Evidence& evidence);
Finding dangling_pointer_after_fault(const Candidate& culprit, const Evidence& evidence);
Finding missing_shared_memory_after_fault(const Candidate& culprit, const Evidence& evidence);
Finding device_fault(std::vector<Candidate> candidates, const Failure& failure, const Evidence& evidence);

}  // namespace cuvet::rules
