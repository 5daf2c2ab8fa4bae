#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/time.hpp"
#include "scheduler/core/alert.hpp"
#include "scheduler/core/ring.hpp"

namespace rota {

/// A set of executors that share a token, and the jobs that run on them.
struct Group {
  std::string name;
  std::string description;
  std::string token;
  /// After a rotation the old token works until this time.
  std::string previous_token;
  Time previous_token_until;
  RingSpec ring;
  AlertRules alerts;
  /// XXL-JOB executors that belong to the group without registering.
  std::vector<std::string> addresses;
  /// Bounds on its jobs' backlogs together. In a draft, one that is absent keeps the stored value.
  std::optional<std::int64_t> max_waiting;
  std::optional<std::int64_t> max_waiting_bytes;
  Time created_at;
  /// Set during maintenance, to Time::max() if that has no planned end. A draft's is ignored.
  std::optional<Time> maintenance_until;

  std::int64_t waiting_limit() const { return max_waiting.value_or(10'000'000); }
  std::int64_t waiting_bytes_limit() const {
    return max_waiting_bytes.value_or(std::int64_t{4} << 30);
  }

  bool accepts(std::string_view presented, Time now) const {
    return same_secret(presented, token) ||
           (now < previous_token_until && !previous_token.empty() &&
            same_secret(presented, previous_token));
  }

  bool operator==(const Group&) const = default;
};

}  // namespace rota
