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
std::optional<Delivery> find_delivery(Connection& db, std::int64_t id);
/// Makes a failed alert wait again, as part of no message. Returns false if it has not failed.
bool requeue_failed(Connection& db, std::int64_t id, Time now);

struct WaitingChannel {
  std::string name;
  bool exists = false;
};

std::vector<WaitingChannel> waiting_channels(Connection& db);

// An alert is packed before it is first sent: it gets the id of a message, and keeps it. Ids sort
// by age. The message with a given id holds the waiting alerts that have it or an older one.

struct WaitingCounts {
  std::int64_t all = 0;
  std::int64_t packed = 0;
};

WaitingCounts count_waiting(Connection& db, std::string_view channel);
/// Packs the oldest `most` of those that wait for the channel and are not packed.
void pack_waiting(Connection& db, std::string_view channel, std::int64_t most,
                  std::string_view message_id);
void unpack_waiting(Connection& db, std::string_view channel);

struct PackedSummary {
  std::map<AlertEvent, std::int64_t> counts;
  /// The newest among them, or empty.
  std::string message_id;
};

PackedSummary summarise_packed(Connection& db, std::string_view channel);
/// The oldest `most` alerts of a message.
std::vector<Delivery> list_packed(Connection& db, std::string_view channel,
                                  std::string_view message_id, std::int64_t most);

struct DeliveryAttempt {
  /// `pending` means that there will be another.
  DeliveryState outcome = DeliveryState::pending;
  std::string error;
  Time at;
  Time next_at;
};

/// Counts an attempt for each alert of a message.
void record_attempt(Connection& db, std::string_view channel, std::string_view message_id,
                    const DeliveryAttempt& attempt);

// These give up on alerts that wait.
void fail_waiting_since_before(Connection& db, std::string_view channel, Time limit,
                               std::string_view error);
void fail_all_but_newest(Connection& db, std::string_view channel, std::int64_t kept,
                         std::string_view error);
void fail_unknown_channels(Connection& db);

}  // namespace rota::store
