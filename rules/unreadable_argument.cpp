#include "rules/unreadable_argument.hpp"

namespace cuvet::rules {

Verdict unreadable_argument(const event::ArgumentUnreadable& argument, const Evidence& evidence) {
  const Launch& launch = argument.launch;
  // A device pointer in place of its own address is reported at the crash, by device-pointer-on-host.
  if (evidence.model.memory.allocation_holding(argument.address) != nullptr) return {};

  const std::vector<Slot>& slots = launch.kernel->slots;
  const Signature& signature = evidence.world.facts(*launch.kernel, launch.call.stack).signature;
  std::vector<std::string> parameters;
  for (std::size_t index = 0; index < slots.size(); ++index) {
    const Type* type = signature.parameter(index);
    parameters.push_back(type != nullptr ? shorten(type->name) : bytes(slots[index].size));
  }
  Finding finding{
      .rule = Rule::invalid_pointer,
      .stack = launch.call.stack,
      .message = text("the launch of {} has no value for parameter {} of {}",
                      evidence.kernel_name(*launch.kernel, launch.call.stack), argument.index + 1, slots.size()),
      .details = {text("its parameters are ({})", join(parameters, ", ")),
                  text("{} would read the value from {}, which is not readable", launch.call.name,
                       hex(argument.address))},
      .help = "give the launch one argument for each of the kernel's parameters; in C, give the address of each"};
  evidence.blame(finding, launch);
  return finding;
}

}  // namespace cuvet::rules
