#pragma once

#include <memory>
#include <mutex>
#include <set>

#include "common/task.hpp"

namespace rota::api {

/// Lets one call at a time work on a job, from its read of the store to its commit. For any thread.
class JobClaims {
 public:
  /// The job is claimed until the last copy of this is gone.
  using Claim = std::shared_ptr<const JobId>;

  /// Null if another call has it.
  Claim claim(JobId job) {
    const std::lock_guard lock(shared_->mutex);
    const auto [entry, is_new] = shared_->jobs.insert(job);
    if (!is_new) return nullptr;
    return {&*entry, [shared = shared_, job](const JobId*) {
              const std::lock_guard releasing(shared->mutex);
              shared->jobs.erase(job);
            }};
  }

 private:
  struct Shared {
    std::mutex mutex;
    std::set<JobId> jobs;
  };
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

}  // namespace rota::api
