#pragma once

#include <cstdint>

#include "tests/simulation/world.hpp"

namespace rota::simulation {

/// How much happened.
struct Totals {
  std::int64_t commits = 0;
  /// Those made while faults were going on.
  std::int64_t stormy_commits = 0;
  std::int64_t crashes = 0;
  std::int64_t runs = 0;
  std::int64_t executions = 0;
  std::int64_t flows = 0;
  /// A bit for each RunState that a run ended in, and for each Reason for a skip.
  std::uint32_t states = 0;
  std::uint32_t reasons = 0;
};

/// Drives the real core through a storm of faults and then a calm, and adds to `totals`. The same
/// scenario always goes the same way. Throws Violation.
void simulate(const Scenario& scenario, Totals& totals);

}  // namespace rota::simulation
