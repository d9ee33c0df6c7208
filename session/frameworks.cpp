// What frameworks tell of their tensors and backward passes.
#include "session/session.hpp"

namespace cuvet {

// A framework's native frames tell a Python programmer nothing, and unwinding them for each tensor is slow.
StackId Session::stack_of_tensor(const Address* slot) {
  const StackId python = stacks_.with_python_frames(StackId::none);
  return python != StackId::none || stacks_.python.is_present() || slot == nullptr ? python : capture_from(slot);
}

// Not `tell`: these come several times for each launch, and can neither report anything nor need kernels' records.
void Session::tensor_made(Framework framework, Memory::Extent extent, bool is_for_graph, const Address* slot) {
  if (this_thread.in_cuvet) return;
  if (static std::atomic<bool> has_told; options_.thorough && !has_told.exchange(true))
    gap({"reads of tensors and arrays that nothing wrote"});
  const event::TensorMade made{{.start = extent.start,
                                .size = extent.size,
                                .allocated_at = stack_of_tensor(slot),
                                .framework = framework,
                                .is_for_graph = is_for_graph}};
  const Busy busy;
  const std::lock_guard lock(mutex_);
  checker_.on(made, this_thread.state);
}

void Session::tensor_freed(Address start, const Address* slot) {
  if (this_thread.in_cuvet) return;
  const event::TensorFreed freed{start, stack_of_tensor(slot)};
  const Busy busy;
  const std::lock_guard lock(mutex_);
  checker_.on(freed, this_thread.state);
}

void Session::backward_pass(bool begins) {
  stacks_.backward_passes.set_caller(begins ? stacks_.with_python_frames(StackId::none) : StackId::none);
}

std::vector<Address> Session::find_symbols(Address in_file, std::vector<std::vector<std::string>> names) {
  const Busy busy;
  return remote_.ask(message::FindSymbols{in_file, std::move(names)});
}

void Session::arguments_unreadable(const Launch& launch, void* const* parameters) {
  // The driver refuses a launch that has no list of arguments at all.
  if (parameters == nullptr) return;
  const std::vector<Slot>& slots = launch.kernel->slots;
  for (std::size_t index = 0; index < slots.size(); ++index) {
    const Address value = is_readable(address_of(parameters + index)) ? address_of(parameters[index]) : Address{};
    if (!is_readable(value) || !is_readable(value + (slots[index].size - 1)))
      return tell(event::ArgumentUnreadable{launch, index, value});
  }
}

}  // namespace cuvet
