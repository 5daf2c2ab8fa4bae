#pragma once

// Flows in the store: a graph is written once for all flows that start with it, and an output once
// for all runs that get it.

#include <map>
#include <set>

#include "scheduler/core/batch.hpp"
#include "scheduler/store/connection.hpp"

namespace rota::store {

/// Which of a flow's outputs to read. The others are marked as omitted.
enum class Outputs : std::uint8_t {
  none,
  /// Those that some step gets, which is what the core needs.
  passed_on,
  /// The first 16 MiB of them.
  to_show,
};

/// Reads flows and inputs on one connection. What they have in common is read and held once.
class FlowReader {
 public:
  explicit FlowReader(Connection& db) : db_(db) {}

  /// Absent if there is none, or if its graph is damaged.
  std::optional<FlowGraph> find(RunId id, Outputs outputs);
  /// For a step whose output was omitted.
  std::string output_of(const FlowStep& step);
  /// As a rerun needs it. Null for zero, and where find() has none.
  std::shared_ptr<const FlowGraph> to_rerun(RunId id);
  std::size_t bytes_to_rerun() const { return bytes_to_rerun_; }
  /// Whether those take about as much memory as one call should bring to the core at once.
  bool has_enough_to_rerun() const { return bytes_to_rerun_ >= std::size_t{2} << 20; }
  /// Gives a run the small inputs that it refers to, apart from those that have since been
  /// replaced.
  void show_inputs(Run& run);

 private:
  struct Output {
    RunId fire = 0;
    std::shared_ptr<const std::string> text;
  };

  std::shared_ptr<const FlowShape> shape(std::int64_t id);

  Connection& db_;
  std::map<std::int64_t, std::shared_ptr<const FlowShape>> shapes_;
  std::map<std::pair<RunId, std::int32_t>, Output> outputs_;
  std::map<RunId, std::shared_ptr<const FlowGraph>> graphs_;
  std::size_t bytes_to_rerun_ = 0;
};

}  // namespace rota::store
