#pragma once

// Fires that people ask for, as the core takes them.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/core/backlog.hpp"

namespace rota {

inline constexpr std::size_t max_triggers_of_a_call = 10'000;

/// Ten years, whichever they are.
inline constexpr Duration longest_delay = 3653 * 24h;

struct TriggerRequest {
  std::optional<std::string> params;
  std::optional<std::string> hash_key;
  /// Restricts the run to these executors, which must be known in the job's group.
  std::vector<std::string> executors;
  /// Replaces the job's waiting fire with this key, if it has one.
  std::string key;
  /// At most one of these two.
  std::optional<Time> at;
  std::optional<Duration> delay;
  /// These two override the job's.
  std::optional<std::int32_t> priority;
  std::optional<Duration> expires_after;
};

/// Triggers that are accepted or refused together.
struct TriggerCall {
  struct Item {
    JobId job = 0;
    TriggerRequest request;
  };

  std::vector<Item> items;
  std::string actor;
  std::string idempotency_key;
  /// Set for a batch, to a hash of its content. Its errors then name an item by its index, and its
  /// idempotency key belongs to the actor and that content. Otherwise there is one item, and the
  /// key belongs to its job.
  std::optional<std::int64_t> fingerprint;

  /// The idempotency key with what it belongs to.
  std::optional<JobKey> name() const;
  Lookup lookup() const;
};

struct Triggered {
  /// One for each item.
  std::vector<AcceptedFire> fires;
  /// The idempotency key names an earlier call, so nothing was done.
  bool repeated = false;
};

}  // namespace rota
