// Follows which work uses each buffer, for async-hazard between streams. It goes by the order that the program asked
// for, so its findings do not depend on which way a race fell.
#pragma once

#include "checker/node_order.hpp"
#include "model/pointer_arguments.hpp"

namespace cuvet {

// Work is told before it is forwarded. Only --thorough uses this.
class OrderChecks {
 public:
  explicit OrderChecks(CheckerState& state) : state_(state) {}

  void before(const Launch& launch, ThreadState& thread);
  void before(const GraphLaunch& graph, ThreadState& thread);
  void before(const Copy& copy, ThreadState& thread);
  void copied(const Copy& copy);
  // The work that this thread has just told of will not run.
  void refused(const ThreadState& thread);

  void allocated(const Allocation& buffer);
  void allocated(const event::AllocatedInOrder& allocation, ThreadState& thread);
  // Instantiating a graph allocates too.
  void allocated_unseen() { at_last_allocation_ = newest_; }
  void freeing(const event::Freeing& free, ThreadState& thread);

  // The stream's later work may come after any other, until the program has waited for it.
  void waits_for_unknown(const Stream& stream);
  // All the work so far may come before any that follows.
  void forget_everything() { uses_.clear(); }

  std::vector<UnorderedPair> take_pairs() { return reports_.take_pairs(); }
  void examined(const UnorderedPair& pair, const rules::Examination& result) {
    reports_.examined(pair, result, flags_.may_link_later());
  }

 private:
  using Shared = std::shared_ptr<const Operation>;
  struct Use {
    Shared operation;
    bool writes = false;      // it may
    bool is_summary = false;  // it stands for its stream's earlier uses too, which were dropped

    [[nodiscard]] bool may_race_with(const Operation& later, const Reach::Buffer& reached) const {
      return operation->stream != later.stream && (writes || reached.written);
    }
  };
  struct Pointers {
    std::shared_ptr<const Kernel> kernel;
    std::vector<PointerArgument> arguments;
  };

  Operation begin(Operation::Kind kind, const Call& call, const Stream& stream, ThreadState& thread);
  // The work of a launch, a copy or a graph's node.
  NodeWork work_of(Operation operation, const Launch& launch);
  NodeWork work_of(Operation operation, const Copy& copy);
  // Returns whether the host may learn from the work itself that it is done.
  bool add(const NodeWork& work, ThreadState& thread);
  static void drop_one(std::vector<Use>& uses, const Stream& busy);
  [[nodiscard]] bool may_signal(const NodeWork& work) const;
  void compare(const Shared& operation, const Reach::Buffer& reached, ThreadState& thread);

  [[nodiscard]] Reach reach_of(const Launch& launch);
  [[nodiscard]] bool may_be_running(const Operation& operation) const;

  CheckerState& state_;
  FlagWaits flags_{state_.model.timeline};
  OrderReports reports_{state_};
  std::unordered_map<Address, std::vector<Use>> uses_;  // by buffer, the newest last
  std::unordered_map<const Kernel*, Pointers> pointers_;
  PointId newest_ = PointId::none, at_last_allocation_ = PointId::none;
};

}  // namespace cuvet
