#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "scheduler/core/executor.hpp"
#include "scheduler/core/job.hpp"
#include "scheduler/core/ring.hpp"

namespace rota {

/// The most keys that a member may have.
double load_cap(double fair_share, double max_load_factor);

std::vector<Ability> abilities_needed(const JobSpec& spec);
/// Everything about a job that can_run() looks at, as a key.
std::string needs_of(const JobSpec& spec);
/// Whether the executor has the job's `executor_labels`, and can honour all of it.
bool can_run(const Executor& executor, const JobSpec& spec);

/// The job's `hash_key`, or its id in decimal.
std::string hash_key_of(const Job& job);

/// Where each hashed job goes, as an index into ring.members(), or nothing if no executor can
/// run it. `executors` runs parallel to ring.members(), with null for one that is out of routing.
/// `jobs` is in order of id. With `max_load_factor`, a job that finds its owner full walks on.
std::vector<std::optional<std::size_t>> assign(const Ring& ring,
                                               std::span<const Executor* const> executors,
                                               std::span<const Job> jobs);

}  // namespace rota
