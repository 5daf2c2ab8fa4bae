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
  Time created_at;

  bool accepts(std::string_view presented, Time now) const {
    return same_secret(presented, token) ||
           (now < previous_token_until && !previous_token.empty() &&
            same_secret(presented, previous_token));
  }

  bool operator==(const Group&) const = default;
};

}  // namespace rota
