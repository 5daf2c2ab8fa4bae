#pragma once

// The `alerts` table: what waits for each channel, and what became of the rest.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/alerts/message.hpp"
#include "scheduler/alerts/payload.hpp"
#include "scheduler/store/queries.hpp"

namespace rota::alerts {

enum class DeliveryState : std::uint8_t { pending, delivered, failed };
constexpr auto names_of(DeliveryState) {
  return std::to_array<std::string_view>({"pending", "delivered", "failed"});
}

inline constexpr std::int64_t max_backlog = 50'000;
inline constexpr Duration give_up_after = 24h;

/// The oldest of the alerts that wait for a channel, up to the one with the id `last`.
struct Parcel {
  std::string channel;
  std::int64_t last = 0;
  /// All that waited when it was packed.
  std::int64_t waiting = 0;
  Message message;
};

struct WaitingChannel {
  std::string name;
  bool exists = false;
};

std::vector<WaitingChannel> waiting_channels(sql::Connection& db);
std::int64_t count_waiting(sql::Connection& db, std::string_view channel);
/// Takes up to `most` alerts, and lists up to 100 of them. `message.dashboard` is left empty.
Parcel pack_parcel(sql::Connection& db, const std::string& channel, std::int64_t most);

/// Stores how a try ended, and gives up on what has waited too long or is past the backlog's bound.
void record_receipt(sql::Connection& db, const Parcel& parcel, const Receipt& receipt, Time now,
                    Time next_attempt);
void fail_unknown_channels(sql::Connection& db);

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
  store::Groups groups;
  std::optional<JobId> job;
  std::optional<std::string> channel;
  std::optional<DeliveryState> state;
  std::optional<AlertEvent> event;
};

/// Newest first. A long history is searched a stretch at a time, so a page may be short.
store::Page<Delivery> list_deliveries(sql::Connection& db, const DeliveryFilter& filter,
                                      const store::Paging& paging);

}  // namespace rota::alerts
