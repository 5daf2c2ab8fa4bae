#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "scheduler/core/run.hpp"
#include "scheduler/core/schedule.hpp"

namespace rota {

inline constexpr std::size_t max_fires_of_a_backfill = 20'000;

/// Past due times of one job, each of which gets a flow. The store works out how they stand.
struct Backfill {
  BackfillRef ref;
  JobId job = 0;
  std::string group;
  std::string name;
  /// Both are included.
  Time from;
  Time to;
  std::string timezone;
  std::string actor;
  Time created_at;
  std::int64_t total = 0;
  /// The due times that have no fire yet, last first. A long backfill takes several batches.
  std::vector<Time> unmade;
};

/// What a job's due times follow from, copied so that they can be worked out on any thread.
struct DueTimeRule {
  Schedule schedule;
  std::optional<Calendar> calendar;
  /// Any due time of an `every` schedule, if it has had one.
  std::optional<Time> anchor;
};

/// The due times in [from, to]. Throws Error if that is no fit range for a backfill.
std::vector<Time> past_due_times(const DueTimeRule& rule, Time from, Time to, Time now);

}  // namespace rota
