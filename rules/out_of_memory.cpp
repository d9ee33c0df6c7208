// What holds the memory that an allocation could not get. Whether the program ended over it is judged in failures.cpp.
#include "rules/rules.hpp"

namespace cuvet::rules {
namespace {

constexpr std::size_t max_holders = 5, max_processes = 3;
constexpr Bytes worth_telling = Bytes{1} << 20;

// "1.50 GiB"
std::string amount(Bytes size) {
  constexpr std::array units = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (size < 1024) return bytes(size);
  const auto unit = static_cast<unsigned>(std::bit_width(size) - 1) / 10;
  return text("{:.2f} {}", static_cast<double>(size) / static_cast<double>(Bytes{1} << (10 * unit)), units[unit - 1]);
}

// What one stack allocated, and has not freed.
struct Holder {
  StackId stack = StackId::none;
  std::string_view noun = {};
  std::uint64_t count = 0;
  Bytes size = 0;
};

struct Holdings {
  Bytes allocated = 0;  // from the driver
  Bytes cached = 0;     // of that, what a framework's pool keeps outside any tensor
  Framework framework = Framework::none;
  std::vector<Holder> holders = {};  // largest first
};

bool competes_with(const event::AllocationRefused& request, const Allocation& allocation) {
  using Kind = Allocation::Kind;
  if (request.is_on_host || allocation.is_on_host()) return request.is_on_host && allocation.is_on_host();
  // Managed memory gives way to other allocations, and a variable has no allocating line.
  if (allocation.kind == Kind::managed || allocation.kind == Kind::imported || !allocation.name.empty()) return false;
  return allocation.owner == Handle::none || allocation.owner == request.context;
}

Holdings holdings_against(const event::AllocationRefused& request, const Memory& memory) {
  Holdings holdings;
  std::map<StackId, Holder> by_stack;
  const auto add = [&by_stack](const Allocation& held) {
    Holder& holder = by_stack[held.allocated_at];
    holder = {held.allocated_at, held.noun(), holder.count + 1, holder.size + held.size};
  };
  for (const auto& [start, allocation] : memory.live()) {
    if (!competes_with(request, allocation)) continue;
    holdings.allocated += allocation.size;
    if (!allocation.is_pool_block()) {
      add(allocation);
      continue;
    }
    holdings.cached += allocation.size;
    holdings.framework = allocation.framework;
  }
  for (const Allocation* tensor : memory.live_tensors()) {
    const Allocation* block = memory.allocation_holding(tensor->start);
    if (block == nullptr || !competes_with(request, *block)) continue;
    holdings.cached -= std::min(holdings.cached, tensor->size);
    add(*tensor);
  }
  for (const auto& [stack, holder] : by_stack) holdings.holders.push_back(holder);
  std::ranges::stable_sort(holdings.holders, std::greater(), &Holder::size);
  return holdings;
}

void list_holders(Finding& finding, std::span<const Holder> holders) {
  for (const Holder& holder : holders.first(std::min(holders.size(), max_holders))) {
    finding.notes.push_back(
        {text("{} in {}, allocated here", amount(holder.size), counted(holder.count, holder.noun)), holder.stack});
  }
  if (holders.size() <= max_holders) return;
  Bytes rest = 0;
  for (const Holder& holder : holders.subspan(max_holders)) rest += holder.size;
  finding.notes.push_back({text("{} from {}", amount(rest), counted(holders.size() - max_holders, "other place"))});
}

// The device's memory that is in none of the process's allocations. Returns how much other processes may hold.
Bytes describe_others(Finding& finding, const event::AllocationRefused& request, const Holdings& holdings) {
  const Bytes used = request.other_processes ? request.own_use : request.total - std::min(request.free, request.total);
  const Bytes outside = used - std::min(used, holdings.allocated);
  std::vector<GpuProcess> processes = request.other_processes.value_or(std::vector<GpuProcess>());
  std::ranges::stable_sort(processes, std::greater(), &GpuProcess::memory);
  Bytes theirs = 0;
  std::vector<std::string> largest;
  for (const GpuProcess& process : processes) {
    theirs += process.memory;
    if (largest.size() < max_processes)
      largest.push_back(text("{} in {}", amount(process.memory), trim(text("{} (pid {})", process.name, process.pid))));
  }
  if (!processes.empty()) {
    finding.details.push_back(text(
        "{} held {}: {}{}", processes.size() == 1 ? "another process" : text("{} other processes", processes.size()),
        amount(theirs), join(largest, ", "), processes.size() > max_processes ? ", ..." : ""));
  }
  if (outside >= worth_telling) {
    finding.details.push_back(text("{}CUDA itself (contexts, code, arrays, pools) held {}",
                                   request.other_processes ? "" : "other processes and ", amount(outside)));
  }
  return request.other_processes ? theirs : outside;
}

std::string shortage_advice(const event::AllocationRefused& request, const Holdings& holdings, Bytes others) {
  if (static_cast<std::int64_t>(request.size) < 0)
    return "the size is negative: check it for an int that has overflowed";
  if (request.total != 0 && request.size > request.total)
    return "the size is more than the whole device has: check it, or work in pieces";
  if (!request.is_on_host && request.context == Handle::none && holdings.allocated == 0)
    return "there was no room even for a context: nvidia-smi lists the processes that hold the device's memory";
  if (others > holdings.allocated && (request.size == 0 || request.size <= request.free + others))
    return "most of the memory is not in this program's buffers: nvidia-smi lists the processes that hold it";
  if (request.size != 0 && holdings.cached >= std::max(request.size, holdings.allocated / 4)) {
    return text("{}'s pool has enough unused memory, but not in one piece for this call: empty its cache{}",
                name_of(holdings.framework),
                holdings.framework == Framework::pytorch ? ", or try PYTORCH_ALLOC_CONF=expandable_segments:True" : "");
  }
  // One line that holds most of the memory in many pieces is a leak, unless the program means to keep them all.
  constexpr std::uint64_t many = 4;
  const Holder largest = holdings.holders.empty() ? Holder() : holdings.holders.front();
  if (largest.count >= many && largest.size > holdings.allocated / 2 && largest.size >= request.size) {
    return text("one place holds {}: {}", counted(largest.count, largest.noun),
                largest.noun == "buffer" ? "if it is in a loop, free each after its last use, or allocate one before"
                                         : "if it is in a loop, look for a list or an autograd graph that keeps them");
  }
  return "free what is no longer needed before this call, or allocate less";
}

}  // namespace

Finding out_of_memory(const event::AllocationRefused& request, const Evidence& evidence) {
  const Holdings holdings = holdings_against(request, evidence.model.memory);
  const std::string_view where = request.is_on_host ? "pinned host" : "device";
  Finding finding{.rule = Rule::out_of_memory,
                  .stack = request.call.stack,
                  .message = text("the program ended after {} ran out of {} memory", request.call.name, where)};
  const std::string asked =
      request.size < 1024 ? bytes(request.size) : text("{} ({})", amount(request.size), bytes(request.size));
  if (request.size != 0) finding.details.push_back("it asked for " + asked);
  if (request.total != 0)
    finding.details.push_back(text("{} of the device's {} were free", amount(request.free), amount(request.total)));
  finding.details.push_back(text("this process had allocated {}", amount(holdings.allocated)));
  if (holdings.cached >= worth_telling)
    finding.details.back() +=
        text(", of which {}'s pool kept {} unused", name_of(holdings.framework), amount(holdings.cached));
  const Bytes others = describe_others(finding, request, holdings);
  list_holders(finding, holdings.holders);
  finding.help = shortage_advice(request, holdings, others);
  return finding;
}

}  // namespace cuvet::rules
