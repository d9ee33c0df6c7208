#include "dryrun/device/graph.hpp"

#include "dryrun/device/node_updates.hpp"

using namespace cuvet::dryrun;

CUgraphNode_st& CUgraph_st::add(Work work, CUcontext context, const std::vector<CUgraphNode>& dependencies) {
  for (CUgraphNode dependency : dependencies) {
    require(CUgraphNode_st::exists(dependency) && dependency->graph == this);
  }
  CUgraphNode_st& node = *nodes.emplace_back(std::make_unique<CUgraphNode_st>());
  node.graph = this;
  node.context = context;
  node.work = std::move(work);
  for (CUgraphNode dependency : dependencies) node.depend_on(dependency);
  return node;
}

std::unique_ptr<CUgraph_st> CUgraph_st::clone() const {
  auto copy = std::make_unique<CUgraph_st>();
  for (const auto& node : nodes) {
    CUgraphNode_st& added = *(copy->copies[node.get()] = &copy->add(node->work, node->context, {}));
    added.attributes = node->attributes;
    added.enabled = node->enabled;
    added.original = node.get();
    if (auto* child = std::get_if<ChildWork>(&added.work)) *child = child_work(*child->graph);
  }
  for (const auto& node : copy->nodes) {
    for (CUgraphNode dependency : node->original->dependencies) node->depend_on(copy->copies.at(dependency));
  }
  return copy;
}

std::vector<CUgraphNode> CUgraph_st::in_order() const {
  std::unordered_map<CUgraphNode, std::size_t> unplaced;
  std::vector<CUgraphNode> order;
  for (const auto& node : nodes) {
    if ((unplaced[node.get()] = node->dependencies.size()) == 0) order.push_back(node.get());
  }
  for (std::size_t i = 0; i < order.size(); ++i) {
    for (CUgraphNode next : order[i]->dependents) {
      if (--unplaced[next] == 0) order.push_back(next);
    }
  }
  require(order.size() == nodes.size());
  return order;
}

CUgraphNode_st& CUgraph_st::copy_of(CUgraphNode original) {
  const auto found = copies.find(original);
  require(found != copies.end());
  return *found->second;
}

void CUgraphNode_st::depend_on(CUgraphNode other) {
  dependencies.push_back(other);
  other->dependents.push_back(this);
}

void CUgraphNode_st::stop_depending_on(CUgraphNode other) {
  std::erase(dependencies, other);
  std::erase(other->dependents, this);
}

void CUgraphNode_st::set_attribute(CUkernelNodeAttrID which, CUkernelNodeAttrValue& value) {
  if (which == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE &&
      value.deviceUpdatableKernelNode.deviceUpdatable != 0) {
    auto& [launch, device_node, is_cuvets] = std::get<KernelWork>(work);
    if (device_node == nullptr) device_node = new_device_node(*launch);
    value.deviceUpdatableKernelNode.devNode = reinterpret_cast<CUgraphDeviceNode>(*device_node);
  }
  attributes[which] = value;
}

ChildWork cuvet::dryrun::child_work(const CUgraph_st& graph) {
  ChildWork work{graph.clone()};
  work.graph->is_owned = true;
  return work;
}
