#include "binary/device/device_image.hpp"

#include "binary/device/asserts.hpp"
#include "binary/device/embedded_ptx.hpp"

namespace cuvet {
namespace {

using EntryKind = FatbinEntry::Kind;

std::vector<FatbinEntry> entries_of(ByteView image) {
  if (is_fatbin(image)) return fatbin_entries(image);
  if (is_cubin(image)) return {{EntryKind::cubin, Cubin(image).target(), image}};
  const ptx::Target target = ptx::Module(std::string(string_at(image, 0))).target();
  if (target.architecture == 0) return {};
  return {{EntryKind::ptx, target, image}};
}

bool suits(const FatbinEntry& entry, unsigned device) {
  // Machine code runs on later devices of its own generation only.
  return entry.target.compiles_for(device) &&
         (entry.kind == EntryKind::ptx || entry.target.architecture / 10 == device / 10);
}

// Of the entries that suit a device, the driver takes the newest, and of those the most specific.
const FatbinEntry* best_entry(const std::vector<FatbinEntry>& entries, EntryKind kind, unsigned device) {
  const auto rank = [](const FatbinEntry& entry) { return std::pair(entry.target.architecture, entry.target.variant); };
  const FatbinEntry* best = nullptr;
  for (const FatbinEntry& entry : entries) {
    if (entry.kind == kind && suits(entry, device) && (best == nullptr || rank(entry) > rank(*best))) best = &entry;
  }
  return best;
}

const FatbinEntry* entry_with(const std::vector<FatbinEntry>& entries, EntryKind kind, ptx::Target target) {
  const auto found = std::ranges::find_if(
      entries, [&](const FatbinEntry& entry) { return entry.kind == kind && entry.target == target; });
  return found != entries.end() ? &*found : nullptr;
}

std::string text_of(const FatbinEntry& entry) { return std::string(string_at(entry.unpack(), 0)); }

// The PTX of the code that a device takes from one fatbin.
std::vector<std::string> texts_in(const std::vector<FatbinEntry>& entries, unsigned device, ReadLineTable read_lines) {
  const FatbinEntry* compiled = best_entry(entries, EntryKind::cubin, device);
  if (compiled == nullptr) {
    const FatbinEntry* source = best_entry(entries, EntryKind::ptx, device);
    return source != nullptr ? std::vector{text_of(*source)} : std::vector<std::string>();
  }
  // PTX for another target than the cubin's went through other #if branches, and may be another program.
  const Blob bytes = compiled->unpack();
  const Cubin cubin(bytes);
  const FatbinEntry* source =
      entry_with(entries, EntryKind::ptx, {cubin.source_architecture(), compiled->target.variant});
  return source != nullptr ? std::vector{text_of(*source)} : embedded_ptx(cubin, read_lines);
}

KernelCode describe_kernel(const ptx::Program& program, const ptx::Function& function) {
  KernelCode kernel{.name = std::string(function.name),
                    .slots = function.slots(),
                    .grid_counts_clusters = function.blocksareclusters};
  if (function.maxntid) kernel.max_threads = function.maxntid->value.volume();
  if (function.reqntid) kernel.max_threads = kernel.required_block.emplace(function.reqntid->value).volume();
  if (function.reqnctapercluster) kernel.cluster = function.reqnctapercluster->value;

  const auto count_shared = [&kernel](const ptx::Variable& variable) {
    if (variable.space == ptx::Space::shared) kernel.shared += variable.size;
  };
  const ptx::Program::Reach reach = program.reach(function);
  for (const ptx::Variable* variable : reach.variables) count_shared(*variable);
  for (const ptx::Function* reached : reach.functions) std::ranges::for_each(reached->body().variables, count_shared);
  for (const ptx::Variable& variable : function.body().variables) {
    if (variable.space == ptx::Space::local) kernel.local += variable.size;
  }
  return kernel;
}

// What the text alone tells: all but the registers, which the compiler decides.
ModuleCode describe_ptx(const ptx::Program& program) {
  ModuleCode code{ModuleCode::State::needs_compiling};
  for (const auto& module : program.modules()) {
    if (!module->understood()) return {};
    code.architecture = std::max(code.architecture, module->target().architecture);
    for (const ptx::Function& function : module->functions()) {
      if (function.is_kernel && program.definition(function) == &function)
        code.kernels.push_back(describe_kernel(program, function));
    }
    for (const ptx::Variable& variable : module->variables()) {
      const bool is_in_device_memory = variable.space == ptx::Space::global || variable.space == ptx::Space::constant;
      if (is_in_device_memory && program.definition(variable) == &variable)
        code.variables.push_back({std::string(variable.name), variable.size, variable.initial, variable.managed});
    }
  }
  return code;
}

ModuleCode describe_entry(const FatbinEntry& entry) {
  const Blob bytes = entry.unpack();
  return describe_cubin(Cubin(bytes));
}

}  // namespace

DeviceImage::DeviceImage(const ImageView& image, ReadLineTable read_lines)
    : read_lines_(read_lines), entries_(entries_of(image.code)) {
  for (const ByteView part : image.linked_from) linked_from_.push_back(entries_of(part));
}

unsigned DeviceImage::newest_architecture() const {
  unsigned newest = 0;
  for (const FatbinEntry& entry : entries_) newest = std::max(newest, entry.target.architecture);
  return newest;
}

std::vector<std::string> DeviceImage::texts_for(unsigned device) const {
  // The linker chose among each file's entries for the architecture that it linked for. With no linked code that
  // suits the device, the driver links the files' PTX itself.
  const FatbinEntry* linked = best_entry(entries_, EntryKind::cubin, device);
  std::vector<std::string> texts;
  for (const Entries& part : linked_from_) {
    for (std::string& text : texts_in(part, linked != nullptr ? linked->target.architecture : device, read_lines_))
      texts.push_back(std::move(text));
  }
  return texts.empty() ? texts_in(entries_, device, read_lines_) : texts;
}

std::shared_ptr<const ptx::Program> DeviceImage::ptx_for(unsigned device) {
  const auto [entry, is_new] = programs_.try_emplace(device);
  if (!is_new) return entry->second;
  std::vector<std::shared_ptr<const ptx::Module>> modules;
  for (std::string& text : texts_for(device)) modules.push_back(std::make_shared<const ptx::Module>(std::move(text)));
  if (!modules.empty()) entry->second = std::make_shared<const ptx::Program>(std::move(modules));
  return entry->second;
}

bool DeviceImage::may_assert(unsigned device, std::string_view kernel) const {
  const FatbinEntry* entry = best_entry(entries_, EntryKind::cubin, device);
  if (entry == nullptr) return true;
  const Blob bytes = entry->unpack();
  return cuvet::may_assert(Cubin(bytes), kernel);
}

ModuleCode DeviceImage::describe(unsigned device) {
  if (const FatbinEntry* cubin = best_entry(entries_, EntryKind::cubin, device)) return describe_entry(*cubin);
  const std::shared_ptr<const ptx::Program> program = ptx_for(device);
  if (program == nullptr) return entries_.empty() ? ModuleCode() : ModuleCode{ModuleCode::State::no_code_for_device};

  // The driver would compile the PTX. What it compiled to for an older device is the best estimate at hand.
  const FatbinEntry* older = entry_with(entries_, EntryKind::cubin, program->modules().front()->target());
  ModuleCode module = older != nullptr ? describe_entry(*older) : describe_ptx(*program);
  if (module.state == ModuleCode::State::compiled) module.state = ModuleCode::State::needs_compiling;
  return module;
}

}  // namespace cuvet
