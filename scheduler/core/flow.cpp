#include "scheduler/core/flow.hpp"

#include "scheduler/core/zone.hpp"

namespace rota {

FlowShape::FlowShape(std::int64_t shape_id, std::vector<FlowNode> all)
    : id(shape_id), nodes(std::move(all)) {
  for (std::size_t position = 0; position < nodes.size(); ++position) {
    size += 1 + nodes[position].after.size();
    for (const FlowEdge& edge : nodes[position].after) {
      FlowNode& upstream = nodes.at(static_cast<std::size_t>(edge.from));
      upstream.dependants.push_back(static_cast<std::int32_t>(position));
      upstream.lists_items = upstream.lists_items || edge.lists_items;
    }
  }
}

std::string FlowShape::input_name(std::int32_t position, const FlowEdge& edge) const {
  const FlowNode& upstream = at(edge.from);
  return upstream.group == at(position).group ? upstream.name
                                              : upstream.group + "/" + upstream.name;
}

std::string Flow::scheduled_date() const {
  if (!details->scheduled_date.empty()) return details->scheduled_date;
  return format_date(Zone::utc().date_of(scheduled_at));
}

void FlowGraph::apply(const FlowReset& reset) {
  for (std::size_t i = 0; i < std::min(steps.size(), reset.pending.size()); ++i) {
    FlowStep& step = steps[i];
    if (reset.pending[i] == FlowReset::kept || step.reruns == flow.reruns) continue;
    if (step.details.edited()) step.details.edit().left_to_other_flow = false;
    if (step.details.edited() && reset.pending[i] == FlowReset::afresh)
      step.details.edit().fan_out = {};
    step.state = RunState::pending;
    step.fire = 0;
    step.message.clear();
  }
}

FlowGraph FlowGraph::of(Flow flow, std::shared_ptr<const FlowShape> shape) {
  flow.shape = shape->id;
  flow.step_count = static_cast<std::int32_t>(shape->nodes.size());
  FlowGraph graph{std::move(flow), std::move(shape)};
  graph.steps.reserve(graph.shape->nodes.size());
  for (std::int32_t position = 0; position < graph.flow.step_count; ++position) {
    graph.steps.push_back({.flow = graph.flow.id, .position = position});
  }
  return graph;
}

}  // namespace rota
