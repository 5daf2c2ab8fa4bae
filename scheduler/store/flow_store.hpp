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
  /// Gives a run that is to be sent or rerun the inputs that it refers to, or else marks it as
  /// unreadable.
  void load_inputs(Run& run);
  /// The same for a run that is only shown. It leaves out outputs that have since been replaced.
  void show_inputs(Run& run);
  /// Whether a rerun of its flow has taken the place of its fire.
  bool was_replaced(const Run& run);

 private:
  struct Output {
    RunId fire = 0;
    std::shared_ptr<const std::string> text;
  };

  std::shared_ptr<const FlowShape> shape(std::int64_t id);
  /// Returns false if they are gone.
  bool read_inputs(Run& run, bool with_replaced);

  Connection& db_;
  std::map<std::int64_t, std::shared_ptr<const FlowShape>> shapes_;
  std::map<std::pair<RunId, std::int32_t>, Output> outputs_;
  std::map<RunId, std::optional<std::set<RunId>>> fires_after_reruns_;
};

}  // namespace rota::store
