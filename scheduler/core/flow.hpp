#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/core/job.hpp"
#include "scheduler/core/run.hpp"

namespace rota {

struct FlowEdge {
  /// The upstream step's position in the flow.
  std::int32_t from = 0;
  Condition on = Condition::success;
};

/// One job's part in a flow.
struct FlowStep {
  RunId flow = 0;
  /// The root is at 0.
  std::int32_t position = 0;
  JobId job = 0;
  std::string group;
  std::string name;
  std::vector<FlowEdge> after;
  /// `pending` until its upstream steps have ended, `running` until its fire has, then the
  /// fire's outcome.
  RunState state = RunState::pending;
  /// Zero until it has fired.
  RunId fire = 0;
  std::string message;
  std::string output;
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
};

/// A flow with the graph that it started with, in order of position.
struct FlowGraph {
  Flow flow;
  std::vector<FlowStep> steps;
};

}  // namespace rota
