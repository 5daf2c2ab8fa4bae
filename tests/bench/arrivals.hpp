#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "common/json_writer.hpp"
#include "common/time.hpp"

namespace rota::bench {

/// Counts the starts that reach a benchmark's executor, by the second in which they were due and
/// by how many milliseconds late they came. Safe to call from any thread.
class Arrivals {
 public:
  void record(Time due) {
    const auto late = static_cast<std::size_t>(std::clamp(wall_now() - due, 0ms, latest).count());
    const std::lock_guard lock(mutex_);
    std::vector<std::uint32_t>& counts = by_second_[to_millis(due) / 1000];
    if (counts.size() <= late) counts.resize(late + 1);
    ++counts[late];
  }

  /// One line on standard output: `arrivals {"SECOND": [COUNT AT 0 MS, COUNT AT 1 MS, …], …}`.
  void print() {
    const std::lock_guard lock(mutex_);
    JsonWriter json;
    json.begin_object();
    for (const auto& [second, counts] : by_second_) json.field(std::to_string(second), counts);
    std::printf("arrivals %s\n", json.end_object().take().c_str());
    std::fflush(stdout);
  }

 private:
  static constexpr Duration latest = 20s;

  std::mutex mutex_;
  std::map<std::int64_t, std::vector<std::uint32_t>> by_second_;
};

}  // namespace rota::bench
