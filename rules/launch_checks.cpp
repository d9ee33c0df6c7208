#include "rules/launch_checks.hpp"

#include "rules/rules.hpp"

namespace cuvet {
namespace {

constexpr std::size_t max_sites = 100'000, max_rehearsals = 32;

}  // namespace

Verdict judge_rehearsal(const Rehearsed& launch) {
  for (const auto rule :
       {rules::missing_shared_memory, rules::host_pointer, rules::pointee_layout_mismatch, rules::copy_size_mismatch}) {
    if (Verdict verdict = rule(launch)) return verdict;
  }
  return {};
}

LaunchChecks::Site& LaunchChecks::site_of(const Launch& launch) {
  const std::pair key(launch.call.stack, launch.kernel.get());
  if (const auto known = sites_.find(key); known != sites_.end()) return known->second;
  if (sites_.size() == max_sites) sites_.clear();
  const std::optional<Flow>& flow = context_.evidence.world.facts(*launch.kernel, launch.call.stack).flow;
  if (!flow) context_.reporter.gap("what kernels without PTX do with their arguments, unless they fault");
  return sites_[key] = {launch.kernel, flow ? roots_of(*flow, *launch.kernel) : std::vector<Root>(),
                        !flow || flow->writes_anywhere};
}

FindingId LaunchChecks::judge(Site& site, const Launch& launch, bool is_now,
                              const std::function<void(Finding&)>& adjust) {
  const std::uint64_t print = fingerprint(site.roots, launch, context_.model.memory);
  for (const auto& [known, finding] : site.verdicts) {
    if (known != print) continue;
    if (finding != FindingId::none) context_.reporter.repeat(finding);
    return finding;
  }
  if (site.verdicts.size() == max_rehearsals) {
    context_.reporter.gap(
        text("launches from one line after its first {} different ones, unless they fault", max_rehearsals));
    return FindingId::none;
  }

  Verdict verdict = rules::argument_layout_mismatch(launch, context_.evidence);
  if (!verdict) {
    const Rehearsed rehearsed(launch, is_now, context_.evidence);
    verdict = judge_rehearsal(rehearsed);
    if (!verdict) learn_types(rehearsed);
  }
  if (verdict && adjust) adjust(*verdict);
  return site.verdicts.emplace_back(print, verdict ? context_.reporter.report(*verdict) : FindingId::none).second;
}

// A buffer's element type is what a kernel takes it as. That may show a copy already made to be of another type.
void LaunchChecks::learn_types(const Rehearsed& launch) {
  std::set<Trail> seen;
  for (const Access& access : launch.rehearsal.accesses) {
    const Allocation* buffer = launch.home(access);
    if (buffer == nullptr || !buffer->is_private() || access.pointer != buffer->start ||
        !seen.insert(access.trail).second)
      continue;
    Path path = launch.path(access);
    if (path.target() == nullptr || path.target()->size == 0) continue;
    Contents& contents = context_.model.memory.contents_of(*buffer);
    path.types.parameters = {path.pointee};
    contents.element = std::make_shared<Signature>(std::move(path.types));
    if (!contents.partial || contents.partial->finding != FindingId::none) continue;
    if (const Verdict verdict = rules::size_mismatch_by_type(*contents.partial, *buffer, context_.evidence)) {
      context_.reporter.hold(contents.partial->finding = context_.reporter.draft(*verdict));
    }
  }
}

void LaunchChecks::launched(const Launch& launch, int result, bool recorded, ThreadState& thread) {
  if (!context_.can_judge(result)) return;
  Model& model = context_.model;
  const auto retried_as = static_cast<std::uint64_t>(launch.kernel->handle);
  if (result != status::success) {
    Verdict verdict = rules::launch_limit(launch, context_.evidence);
    if (!verdict) verdict = rules::argument_layout_mismatch(launch, context_.evidence);
    if (verdict && context_.has_unreal_results && launch.configuration.grid.volume() == 0) verdict->level = Level::note;
    return context_.settle(verdict, result, retried_as, thread);
  }
  // In a dry run most programs exit non-zero, over results that are missing and not over an earlier failure.
  context_.options.dry_run ? context_.failures.recovered_from_all() : context_.failures.recovered(retried_as);
  if (recorded) {
    context_.evidence.world.facts(*launch.kernel, launch.call.stack);  // while its stub is on the stack
    return model.graphs.record(launch, model.memory.now());
  }

  Site& site = site_of(launch);
  const bool is_first = site.verdicts.empty();
  const FindingId finding = judge(site, launch, true, nullptr);
  PastLaunch& past = model.timeline.add(launch);
  past.when = model.memory.now();
  past.finding = finding;
  past.is_first = is_first;
  note_writes(site.roots, site.writes_anywhere || finding != FindingId::none, launch, model.memory);
}

std::size_t LaunchChecks::graph_launched(Handle executable, const Call& call, Stream stream) {
  Model& model = context_.model;
  // Its nodes run in an order of their own, and not all of them are kernels.
  model.memory.may_have_written_anything();
  std::size_t count = 0;
  for (const GraphKernel& node : model.graphs.kernels(executable)) {
    if (!node.enabled) continue;
    ++count;
    if (context_.faulted) continue;
    const Launch launch{
        {call.name, call.api, node.recorded_at}, node.kernel, node.configuration, stream, node.arguments};
    const bool is_first = node.judged_at == 0;
    if (is_first || node.judged_at < model.memory.last_change()) {
      node.finding = judge(site_of(launch), launch, false, [&call](Finding& finding) {
        finding.notes.push_back({"the graph was launched here", call.stack});
      });
      node.judged_at = model.memory.now();
    } else if (node.finding != FindingId::none) {
      context_.reporter.repeat(node.finding);
    }
    PastLaunch& past = model.timeline.add(launch);
    past.graph_launch = call.stack;
    past.when = model.memory.now();
    past.finding = node.finding;
    past.is_first = is_first;
  }
  return count;
}

}  // namespace cuvet
