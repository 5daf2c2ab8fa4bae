#include <cstdio>
#include <string>
#include <vector>

#include "scheduler/core/run.hpp"
#include "tests/simulation/simulation.hpp"

namespace rota::simulation {
namespace {

constexpr const char* usage = R"(usage:
  simulation seeds COUNT [FIRST]        runs that many seeds
  simulation boundaries COUNT [FIRST]   for each seed, crashes before and after every commit in turn
  simulation plants                     shows that each planted fault is caught
  simulation trace SEED [COMMIT KEPT]   tells one story, perhaps with a crash from `boundaries`
)";

bool passes(const Scenario& scenario, Totals& totals) {
  const std::string crash =
      scenario.crash ? fmt::format(" {} {:d}", scenario.crash->commit, scenario.crash->kept) : "";
  try {
    simulate(scenario, totals);
    return true;
  } catch (const Violation& violation) {
    fmt::print("trace {}{}: {}: {}\n", scenario.seed, crash, name_of(violation.rule),
               violation.what());
  } catch (const std::exception& error) {
    fmt::print("trace {}{}: exception: {}\n", scenario.seed, crash, error.what());
  }
  std::fflush(stdout);
  return false;
}

int summarise(const Totals& totals, std::uint64_t stories, int failures) {
  fmt::print("{} stories, {} failed: {} commits, {} crashes, {} runs, {} executions, {} flows\n",
             stories, failures, totals.commits, totals.crashes, totals.runs, totals.executions,
             totals.flows);
  return failures == 0 ? 0 : 1;
}

/// A simulation that stopped reaching some outcome would pass without meaning much.
int count_unreached(const Totals& totals) {
  int unreached = 0;
  const auto expect = [&](std::uint32_t seen, auto value) {
    if ((seen >> static_cast<unsigned>(value) & 1) != 0) return;
    fmt::print("no run ended with {}\n", name_of(value));
    ++unreached;
  };
  for (const RunState state : finished_states) expect(totals.states, state);
  for (const Reason reason :
       {Reason::overlap, Reason::no_executor, Reason::misfire, Reason::folded, Reason::queue_full,
        Reason::overload, Reason::paused, Reason::job_changed, Reason::upstream, Reason::expired}) {
    expect(totals.reasons, reason);
  }
  return unreached;
}

int run_seeds(std::uint64_t count, std::uint64_t first) {
  Totals totals;
  int failures = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    failures += passes({.seed = seed}, totals) ? 0 : 1;
  }
  return summarise(totals, count, failures + (count >= 100 ? count_unreached(totals) : 0));
}

Scenario boundary_story(std::uint64_t seed, std::optional<CrashPoint> crash) {
  return {.seed = seed, .length = 10s, .crash = crash};
}

int run_boundaries(std::uint64_t count, std::uint64_t first) {
  Totals totals;
  std::uint64_t stories = 0;
  int failures = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    Totals plain;
    failures += passes(boundary_story(seed, {}), plain) ? 0 : 1;
    for (int commit = 1; commit <= plain.stormy_commits; ++commit) {
      for (const bool kept : {false, true}) {
        failures += passes(boundary_story(seed, CrashPoint{commit, kept}), totals) ? 0 : 1;
        ++stories;
      }
    }
  }
  return summarise(totals, stories, failures);
}

bool is_caught(Plant plant, Rule rule) {
  for (std::uint64_t seed = 1; seed <= 300; ++seed) {
    try {
      Totals totals;
      simulate({.seed = seed, .plant = plant}, totals);
    } catch (const Violation& violation) {
      if (violation.rule != rule) continue;
      fmt::print("{} is broken at seed {}: {}\n", name_of(rule), seed, violation.what());
      return true;
    } catch (const std::logic_error&) {
      continue;  // The fault upset the core or the store before the rule that is wanted.
    }
  }
  fmt::print("the fault planted in {} was NOT caught\n", name_of(rule));
  return false;
}

int run_plants() {
  const std::vector<std::pair<Plant, Rule>> plants{
      {Plant::crash_tears_a_batch, Rule::due_times_accounted},
      {Plant::sends_before_commit, Rule::starts_at_most_once},
      {Plant::executor_runs_repeats, Rule::starts_at_most_once},
      {Plant::answers_before_commit, Rule::acknowledged_is_stored},
      {Plant::load_revives_cancelled_runs, Rule::finished_stays_finished},
      {Plant::sends_wait_for_a_silent_executor, Rule::no_job_delays_another},
      {Plant::executor_hides_what_it_runs, Rule::overlap},
      {Plant::load_drops_flow_edges, Rule::flows},
      {Plant::load_drops_pending_runs, Rule::liveness},
      {Plant::load_drops_sequences, Rule::phases},
      {Plant::load_writes_off_lanes, Rule::accepted_work_runs},
      {Plant::load_drops_lanes, Rule::liveness},
      {Plant::lookups_find_no_key, Rule::keys},
      {Plant::load_drops_pool_slots, Rule::pools},
      {Plant::load_drops_pool_starts, Rule::pools},
      {Plant::load_forgets_items, Rule::items},
      {Plant::load_ends_maintenance, Rule::maintenance},
      {Plant::load_drops_unmade_dates, Rule::accepted_work_runs},
  };
  int missed = 0;
  for (const auto& [plant, rule] : plants) missed += is_caught(plant, rule) ? 0 : 1;
  return missed == 0 ? 0 : 1;
}

int run_trace(const std::vector<std::uint64_t>& numbers) {
  Scenario scenario{.seed = numbers[0]};
  if (numbers.size() == 3) {
    scenario =
        boundary_story(numbers[0], CrashPoint{static_cast<int>(numbers[1]), numbers[2] != 0});
  }
  scenario.trace = true;
  Totals totals;
  const bool passed = passes(scenario, totals);
  return summarise(totals, 1, passed ? 0 : 1);
}

}  // namespace
}  // namespace rota::simulation

int main(int argc, char** argv) {
  namespace simulation = rota::simulation;
  const std::string command = argc > 1 ? argv[1] : "";
  std::vector<std::uint64_t> numbers;
  for (int i = 2; i < argc; ++i) numbers.push_back(std::strtoull(argv[i], nullptr, 10));
  if (command == "plants") return simulation::run_plants();
  if (!numbers.empty()) {
    const std::uint64_t first = numbers.size() > 1 ? numbers[1] : 1;
    if (command == "seeds") return simulation::run_seeds(numbers[0], first);
    if (command == "boundaries") return simulation::run_boundaries(numbers[0], first);
    if (command == "trace") return simulation::run_trace(numbers);
  }
  std::fputs(simulation::usage, stderr);
  return 2;
}
