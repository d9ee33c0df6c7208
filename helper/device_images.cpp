#include "helper/device_images.hpp"

#include <filesystem>

#include "binary/demangle.hpp"
#include "binary/signature.hpp"
#include "binary/source_lines.hpp"
#include "channel/codec.hpp"
#include "channel/mailbox.hpp"
#include "ptx/analysis/flow.hpp"
#include "ptx/analysis/rehearsal.hpp"
#include "ptx/instrument/instrument.hpp"

namespace cuvet {
namespace {

ByteView bytes_of(AddressSpace& space, const Image& image) {
  if (!image.bytes.empty()) return image.bytes;
  const Place place = space.find(image.address);
  const ByteView rest = place.binary != nullptr ? place.binary->bytes_at(place.address) : ByteView();
  return rest.first(std::min(rest.size(), image.size));
}

ImageView view_of(AddressSpace& space, const Image& image) {
  ImageView view{bytes_of(space, image)};
  for (const Image& part : image.linked_from) view.linked_from.push_back(bytes_of(space, part));
  return view;
}

}  // namespace

void DeviceImages::add(ImageId id, Image image) {
  Kept& kept = images_[id];
  kept.image = std::move(image);
  kept.home = kept.image.bytes.empty() ? space_.find(kept.image.address).binary : nullptr;
  kept.code.emplace(view_of(space_, kept.image), read_line_table);
}

const ptx::Program* DeviceImages::ptx_of(const message::KernelName& kernel) {
  std::optional<DeviceImage>& code = images_[kernel.image].code;
  return code ? code->ptx_for(kernel.device).get() : nullptr;
}

// A template library's names take kilobytes each, and a kernel has thousands of frames, so they are shortened here.
void DeviceImages::make_readable(Frame& frame) {
  const auto [entry, is_new] = demangled_.try_emplace(frame.function);
  if (is_new) entry->second = shorten(demangle(frame.function));
  frame.function = entry->second;
  // CuPy compiles a temporary file, which is named after a hash and deleted at once.
  if (frame.file.ends_with(".cubin.cu")) frame.file = "<CuPy source>";
  if (contains(frame.file, "./")) frame.file = std::filesystem::path(frame.file).lexically_normal();
}

KernelFacts DeviceImages::read_kernel(const message::KernelName& kernel, const Places& launch) {
  const ptx::Program* program = ptx_of(kernel);
  ptx::FlowResult analysed = program != nullptr ? ptx::analyse_flow(*program, kernel.name) : ptx::FlowResult();
  return {read_signature(kernel.name, launch, images_[kernel.image].home), std::move(analysed.flow),
          std::move(analysed.refusal)};
}

bool DeviceImages::may_assert(const message::KernelName& kernel) {
  const std::optional<DeviceImage>& code = images_[kernel.image].code;
  return !code || code->may_assert(kernel.device, kernel.name);
}

Rehearsal DeviceImages::rehearse(const message::KernelName& kernel, const LaunchInput& input) {
  const ptx::Program* program = ptx_of(kernel);
  Rehearsal rehearsal = program != nullptr ? ptx::rehearse(*program, kernel.name, input) : Rehearsal();
  for (Rehearsal::CalledFrame& called : rehearsal.frames) make_readable(called.frame);
  return rehearsal;
}

InstrumentedKernel DeviceImages::instrument(const message::KernelName& kernel, bool thorough,
                                            std::span<const Slot> slots) {
  const ptx::Program* program = ptx_of(kernel);
  if (program == nullptr) return {.refusal = "have no PTX"};
  InstrumentedKernel result = ptx::instrument::instrument(*program, kernel.name, thorough, slots);
  for (AccessCheck& check : result.checks) {
    for (AccessCheck::Member& member : check.members) {
      for (Frame& frame : member.site.stack) make_readable(frame);
    }
  }
  if (encode(result).size() > sizeof Mailbox::payload) return {.refusal = "are too large"};
  return result;
}

}  // namespace cuvet
