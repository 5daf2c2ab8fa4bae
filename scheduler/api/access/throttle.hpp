#pragma once

#include <cstddef>
#include <mutex>
#include <string>
#include <unordered_map>

#include "common/time.hpp"

namespace rota::api {

/// Allows each key a burst of attempts, and then one for each interval. Safe from any thread.
class Throttle {
 public:
  Throttle(int burst, Duration interval) : allowance_(burst * interval), interval_(interval) {}

  /// Counts an attempt and returns zero, or returns how long to wait.
  Duration attempt(const std::string& key, Tick now);
  /// Takes back an attempt that turned out well.
  void forgive(const std::string& key);

 private:
  Duration allowance_;
  Duration interval_;
  std::mutex mutex_;
  /// When each key's attempts will all have been forgotten.
  std::unordered_map<std::string, Tick> clear_at_;
  std::size_t sweep_at_size_ = 1024;
};

}  // namespace rota::api
