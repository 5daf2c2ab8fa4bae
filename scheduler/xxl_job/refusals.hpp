#pragma once

#include <mutex>
#include <vector>

#include "scheduler/runtime/called_executors.hpp"

namespace rota::xxl_job {

/// The recent refusals, one for each app and address. Anyone can cause one, so they are few,
/// short, and kept in memory only. Safe to use from any thread.
class Refusals {
 public:
  void add(std::string_view app, std::string_view address, std::string_view peer,
           std::string_view cause);
  void clear(std::string_view app, std::string_view address);
  std::vector<Refusal> list() const;

 private:
  mutable std::mutex mutex_;
  /// The newest comes last.
  std::vector<Refusal> refusals_;
  Time next_log_at_;
};

}  // namespace rota::xxl_job
