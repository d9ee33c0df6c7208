#include "helper/questions.hpp"

#include "binary/demangle.hpp"
#include "binary/frames.hpp"
#include "binary/result_use.hpp"
#include "binary/variables.hpp"
#include "channel/codec.hpp"
#include "helper/device_images.hpp"
#include "helper/gpu_processes.hpp"

namespace cuvet {

class Questions::Answers {
 public:
  explicit Answers(AddressSpace& space) : space_(space), images_(space) {}

  static std::string answer(const message::Demangle& m) { return demangle(m.name); }
  ResultUse answer(const message::ReadResultUse& m) { return result_use(space_.find(m.stack)); }
  bool answer(const message::IsLibraryCall& m) { return is_library_call(space_.find(m.stack)); }
  message::Done answer(const message::AddImage& m) {
    images_.add(m.id, m.image);
    return {};
  }
  KernelFacts answer(const message::ReadKernel& m) { return images_.read_kernel(m.kernel, space_.find(m.launch)); }
  Rehearsal answer(const message::Rehearse& m) { return images_.rehearse(m.kernel, m.input); }
  InstrumentedKernel answer(const message::Instrument& m) { return images_.instrument(m.kernel, m.thorough, m.slots); }
  std::optional<HostObject> answer(const message::FindGlobal& m) { return find_global(space_, m.address, m.with_type); }
  std::vector<Address> answer(const message::FindSymbols& m) { return find_symbols(space_, m.in_file, m.names); }
  bool answer(const message::CannotAssert& m) { return !images_.may_assert(m.kernel); }
  Signature answer(const message::ReadLayout& m) { return global_layout(space_, m.global); }
  std::vector<HostObject> answer(const message::FindLocals& m) { return find_locals(space_, m.frames); }
  static std::vector<GpuProcess> answer(const message::ListGpuProcesses& m) { return gpu_processes(m.bus_id); }

 private:
  AddressSpace& space_;
  DeviceImages images_;
};

Questions::Questions(AddressSpace& space) : answers_(std::make_unique<Answers>(space)) {}
Questions::~Questions() = default;

std::string Questions::answer(const message::Question& question) {
  return std::visit([this](const auto& asked) { return encode(answers_->answer(asked)); }, question);
}

}  // namespace cuvet
