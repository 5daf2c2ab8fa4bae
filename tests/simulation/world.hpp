#pragma once

// What every part of the simulation shares: the clocks, the events to come and the dice.

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>

#include "common/names.hpp"
#include "common/time.hpp"

namespace rota::simulation {

/// The six promises of docs/guarantees.md, and the other things that are checked.
enum class Rule : std::uint8_t {
  due_times_accounted,
  starts_at_most_once,
  acknowledged_is_stored,
  finished_stays_finished,
  no_job_delays_another,
  accepted_work_runs,
  keys,
  pools,
  overlap,
  flows,
  items,
  maintenance,
  history,
  liveness,
  phases,
};
constexpr auto names_of(Rule) {
  return std::to_array<std::string_view>(
      {"due_times_accounted", "starts_at_most_once", "acknowledged_is_stored",
       "finished_stays_finished", "no_job_delays_another", "accepted_work_runs", "keys", "pools",
       "overlap", "flows", "items", "maintenance", "history", "liveness", "phases"});
}

struct Violation : std::runtime_error {
  Violation(Rule broken, const std::string& what) : std::runtime_error(what), rule(broken) {}
  Rule rule;
};

template <class... Args>
void require(bool holds, Rule rule, fmt::format_string<Args...> otherwise, Args&&... args) {
  if (!holds) throw Violation(rule, fmt::format(otherwise, std::forward<Args>(args)...));
}

/// A fault put into the models around the core, to show that the checks can fail.
enum class Plant : std::uint8_t {
  none,
  crash_tears_a_batch,
  sends_before_commit,
  executor_runs_repeats,
  answers_before_commit,
  load_revives_cancelled_runs,
  sends_wait_for_a_silent_executor,
  executor_hides_what_it_runs,
  load_drops_flow_edges,
  load_drops_pending_runs,
  load_drops_sequences,
  load_writes_off_lanes,
  load_drops_lanes,
  lookups_find_no_key,
  load_drops_pool_slots,
  load_drops_pool_starts,
  load_forgets_items,
  load_ends_maintenance,
  load_drops_unmade_dates,
};

struct CrashPoint {
  int commit = 0;
  /// Whether that commit reaches the disk first.
  bool kept = false;
};

struct Scenario {
  std::uint64_t seed = 0;
  /// How long faults go on.
  Duration length = 60s;
  Plant plant = Plant::none;
  /// Besides the crashes that the seed brings.
  std::optional<CrashPoint> crash;
  bool trace = false;
};

class World {
 public:
  explicit World(const Scenario& chosen) : scenario(chosen), random_(chosen.seed) {}

  const Scenario scenario;
  /// While false, nothing new goes wrong.
  bool stormy = true;
  /// How often a message is lost, repeated or held up. It differs from seed to seed.
  int network_trouble_percent = 0;
  /// The wall clock's error.
  Duration clock_error{};
  bool clock_has_stepped = false;
  /// When the scheduler itself was last down, stalled or misled by the clock.
  Tick disturbed_until;

  Tick steady() const { return Tick(elapsed_); }
  Time wall() const { return from_millis(1'800'000'000'000) + elapsed_ + clock_error; }
  Now now() const { return {wall(), steady()}; }
  bool planted(Plant plant) const { return scenario.plant == plant; }

  void after(Duration wait, std::function<void()> action) {
    events_.emplace(elapsed_ + wait, std::move(action));
  }

  /// Runs the events of the next `span`, and `after_each` after each.
  void run(Duration span, const std::function<void()>& after_each) {
    const Duration end = elapsed_ + span;
    while (!events_.empty() && events_.begin()->first <= end) {
      const auto event = events_.extract(events_.begin());
      elapsed_ = std::max(elapsed_, event.key());
      event.mapped()();
      after_each();
    }
    elapsed_ = std::max(elapsed_, end);
  }

  /// Lets time pass with every process stopped.
  void freeze(Duration span) { elapsed_ += span; }

  // The standard distributions differ between libraries, and a seed must mean one thing.
  int below(std::size_t bound) { return static_cast<int>(random_() % bound); }
  bool chance(int percent) { return below(100) < percent; }
  bool mishap(int percent) { return stormy && chance(percent); }
  Duration up_to(Duration most) { return Duration(1 + below(most.count())); }
  template <class T>
  T one_of(std::initializer_list<T> items) {
    return items.begin()[below(items.size())];
  }
  template <class Enum>
  Enum any() {
    return static_cast<Enum>(below(names_of(Enum{}).size()));
  }
  template <class Container>
  const auto& item_of(const Container& items) {
    return *std::next(items.begin(), below(items.size()));
  }

  template <class... Args>
  void trace(fmt::format_string<Args...> format, Args&&... args) const {
    if (!scenario.trace) return;
    fmt::print("{:7} {}\n", elapsed_.count(), fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  Duration elapsed_{};
  std::multimap<Duration, std::function<void()>> events_;
  std::mt19937_64 random_;
};

}  // namespace rota::simulation
