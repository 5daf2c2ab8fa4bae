#include "scheduler/core/live/shapes.hpp"

namespace rota::core {
namespace {

// Every job of a chain has a shape of its own, so those that no flow uses need a bound.
constexpr std::size_t most_in_recent_shapes = 300'000;

std::vector<FlowNode> nodes_from(State& state, const LiveJob& root) {
  std::vector<const LiveJob*> jobs{&root};
  std::unordered_map<JobId, std::int32_t> positions{{root.job.id, 0}};
  for (std::size_t next = 0; next < jobs.size(); ++next) {
    for (const JobId dependant : jobs[next]->extras->dependants) {
      if (positions.try_emplace(dependant, jobs.size()).second)
        jobs.push_back(&state.jobs.at(dependant));
    }
  }
  std::vector<FlowNode> nodes;
  nodes.reserve(jobs.size());
  for (const LiveJob* job : jobs) {
    FlowNode& node = nodes.emplace_back(FlowNode{job->job.id, job->spec().group, job->spec().name});
    node.join = job->spec().options->join;
    for (const Upstream& upstream : job->spec().options->after) {
      const auto found = positions.find(upstream.job);
      if (found != positions.end())
        node.after.push_back({found->second, upstream.on, upstream.lists_items});
    }
  }
  return nodes;
}

void remember_shape(State& state, std::shared_ptr<const FlowShape> shape) {
  state.size_of_recent_shapes += shape->size;
  state.recent_shapes.push_back(std::move(shape));
  for (; state.size_of_recent_shapes > most_in_recent_shapes && state.recent_shapes.size() > 1;
       state.recent_shapes.pop_front()) {
    state.size_of_recent_shapes -= state.recent_shapes.front()->size;
  }
}

}  // namespace

std::shared_ptr<const FlowShape> shape_of(State& state, LiveJob& root) {
  JobExtras& extras = root.extras.edit();
  std::shared_ptr<const FlowShape> known = extras.shape.lock();
  if (std::exchange(extras.shape_version, state.shape_version) == state.shape_version && known)
    return known;
  auto shape = std::make_shared<FlowShape>(0, nodes_from(state, root));
  if (known && known->nodes == shape->nodes) return known;
  shape->id = state.counters.next_sequence++;
  extras.shape = shape;
  remember_shape(state, shape);
  return shape;
}

void offer_shape(LiveJob& root, const std::shared_ptr<const FlowShape>& shape) {
  if (!root.extras->shape.expired()) return;
  root.extras.edit().shape = shape;
  root.extras.edit().shape_version = 0;
}

void outdate_shapes(State& state) { ++state.shape_version; }

}  // namespace rota::core
