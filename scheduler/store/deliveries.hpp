#pragma once

// Alerts on their way to channels: what waits for each, and what became of the rest.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/core/alert.hpp"
#include "scheduler/store/queries.hpp"

namespace rota::store {

enum class DeliveryState : std::uint8_t { pending, delivered, failed };
constexpr auto names_of(DeliveryState) {
  return std::to_array<std::string_view>({"pending", "delivered", "failed"});
}

struct Delivery {
  std::int64_t id = 0;
  Alert alert;
  std::string channel;
  DeliveryState state = DeliveryState::pending;
  std::int64_t attempts = 0;
  std::optional<std::string> error;
  std::optional<Time> next_attempt_at;
  std::optional<Time> delivered_at;
};

struct DeliveryFilter {
  Groups groups;
  std::optional<JobId> job;
  std::optional<std::string> channel;
  std::optional<DeliveryState> state;
  std::optional<AlertEvent> event;
};

/// Newest first. A long history is searched a stretch at a time, so a page may be short.
Page<Delivery> list_deliveries(Connection& db, const DeliveryFilter& filter, const Paging& paging);

struct WaitingChannel {
  std::string name;
  bool exists = false;
};

std::vector<WaitingChannel> waiting_channels(Connection& db);
std::int64_t count_waiting(Connection& db, std::string_view channel);

struct WaitingSummary {
  std::map<AlertEvent, std::int64_t> counts;
  /// The highest id among them, or zero.
  std::int64_t last = 0;
};

/// Of the oldest `most` that wait for the channel.
WaitingSummary summarise_waiting(Connection& db, std::string_view channel, std::int64_t most);
/// The oldest `most` of those that wait for the channel, up to the id `last`.
std::vector<Delivery> list_waiting(Connection& db, std::string_view channel, std::int64_t last,
                                   std::int64_t most);

struct DeliveryAttempt {
  /// `pending` means that there will be another.
  DeliveryState outcome = DeliveryState::pending;
  std::string error;
  Time at;
  Time next_at;
};

/// Counts an attempt for all that wait for the channel, up to the id `last`.
void record_attempt(Connection& db, std::string_view channel, std::int64_t last,
                    const DeliveryAttempt& attempt);

// These give up on alerts that wait.
void fail_raised_before(Connection& db, std::string_view channel, Time limit,
                        std::string_view error);
void fail_all_but_newest(Connection& db, std::string_view channel, std::int64_t kept,
                         std::string_view error);
void fail_unknown_channels(Connection& db);

}  // namespace rota::store
