#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/core/fan_out.hpp"
#include "scheduler/core/job.hpp"
#include "scheduler/core/run.hpp"

namespace rota {

struct FlowEdge {
  /// The upstream step's position in the flow.
  std::int32_t from = 0;
  Condition on = Condition::success;
  /// The step has `for_each` on this one.
  bool lists_items = false;

  bool operator==(const FlowEdge&) const = default;
};

/// A job's place in a graph.
struct FlowNode {
  JobId job = 0;
  std::string group;
  std::string name;
  std::vector<FlowEdge> after;
  Join join = Join::flow;
  /// The positions whose `after` names this one. FlowShape works them out.
  std::vector<std::int32_t> dependants;
  /// One of those has `for_each` on it.
  bool lists_items = false;

  bool operator==(const FlowNode&) const = default;
};

/// A job and everything downstream of it. All flows that start with the same graph share one, in
/// memory and in the store.
struct FlowShape {
  FlowShape(std::int64_t shape_id, std::vector<FlowNode> all);

  const FlowNode& at(std::int32_t position) const {
    return nodes[static_cast<std::size_t>(position)];
  }
  /// The name under which a step gets the output at the other end of one of its edges.
  std::string input_name(std::int32_t position, const FlowEdge& edge) const;

  std::int64_t id;
  /// In order of position. The root is at 0.
  std::vector<FlowNode> nodes;
  /// Its nodes and edges together.
  std::size_t size = 0;
};

/// The parts of a step that most do not have.
struct StepDetails {
  /// In place of FlowStep::output.
  std::optional<StoredOutput> stored_output;
  FanOut fan_out;
  /// With `join: all`. It found an upstream job still to come, or else it has had them all, and
  /// its reruns need none.
  bool left_to_other_flow = false;
  bool has_joined = false;

  bool operator==(const StepDetails&) const = default;
};

/// How one job has fared in one flow. It is stored once it has fired or ended.
struct FlowStep {
  RunId flow = 0;
  std::int32_t position = 0;
  /// `pending` until its upstream steps have ended, `running` until its fire has, then the
  /// fire's outcome.
  RunState state = RunState::pending;
  /// It has an output, which was left in the store.
  bool output_omitted = false;
  /// Zero until it has fired.
  RunId fire = 0;
  std::string message;
  /// A rerun replaces it only when it ends, since a run that has been given it may still need it.
  std::string output;
  /// Flow::reruns when it last changed.
  std::int32_t reruns = 0;
  Sparse<StepDetails> details;

  std::int64_t output_bytes() const {
    return details->stored_output ? details->stored_output->bytes : std::ssize(output);
  }
};

/// The parts of a flow that most do not have.
struct FlowDetails {
  /// Those of the fire that started it.
  std::string params;
  /// The due time's date in its schedule's zone, if that is not its date in UTC.
  std::string scheduled_date;
  /// For `flow_timeout`.
  std::optional<Time> deadline;
  /// A rerun that waits for its turn under a concurrency.
  bool queued = false;
  /// What a rerun of the root was asked to do.
  Sparse<RunDetails> root_overrides;
  /// The store has outputs or item results of it.
  bool has_stored_parts = false;

  bool operator==(const FlowDetails&) const = default;
};

/// A fire of a job and everything downstream of it.
struct Flow {
  /// The id of the fire that started it.
  RunId id = 0;
  JobId job = 0;
  std::string group;
  std::string name;
  /// `running`, `succeeded`, `failed` or `cancelled`.
  RunState state = RunState::running;
  FireKind kind = FireKind::scheduled;
  std::int32_t step_count = 0;
  Time scheduled_at;
  Time started_at;
  std::optional<Time> finished_at;
  std::int64_t shape = 0;
  /// Who has cancelled it. A large flow takes several batches to end.
  std::optional<std::string> cancelled_by;
  /// For the history budget: about how much text its steps have, with its graph if it was the first
  /// to have that.
  std::int64_t text_bytes = 0;
  std::int32_t reruns = 0;
  BackfillRef backfill;
  Sparse<FlowDetails> details;

  std::string scheduled_date() const;
};

/// A rerun's effect on the steps, in one row however many there are.
struct FlowReset {
  static constexpr char kept = '0';
  static constexpr char afresh = '1';
  /// Its fan-out goes on with the items that did not succeed.
  static constexpr char resumed = '2';

  RunId flow = 0;
  /// By position. A step that is not `kept` is pending, unless it has changed since.
  std::string pending;
};

/// A flow with the graph that it started with.
struct FlowGraph {
  Flow flow;
  std::shared_ptr<const FlowShape> shape;
  /// One for each node.
  std::vector<FlowStep> steps;

  /// With every step pending.
  static FlowGraph of(Flow flow, std::shared_ptr<const FlowShape> shape);
  /// For steps as they were stored, after the flow's latest reset.
  void apply(const FlowReset& reset);
  FlowStep& at(std::int32_t position) { return steps[static_cast<std::size_t>(position)]; }
  const FlowStep& at(std::int32_t position) const {
    return steps[static_cast<std::size_t>(position)];
  }
};

/// A finished run to be done again. One of a flow comes with that flow.
struct Rerun {
  Run run;
  std::shared_ptr<const FlowGraph> flow;
};

/// What a rerun of a backfill starts from. A date whose fire never started has no flow.
struct BackfillRepair {
  Time scheduled_at;
  std::shared_ptr<const FlowGraph> flow;
  RunId fire = 0;
};

}  // namespace rota
