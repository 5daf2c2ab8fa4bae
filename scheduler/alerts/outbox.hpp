#pragma once

// Packs the alerts that wait for a channel into a message, and records what became of it.

#include <cstdint>
#include <string>

#include "scheduler/alerts/message.hpp"
#include "scheduler/alerts/payload.hpp"
#include "scheduler/store/deliveries.hpp"

namespace rota::alerts {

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

/// Takes up to `most` alerts, and lists up to 100 of them. `message.dashboard` is left empty.
Parcel pack_parcel(store::Connection& db, const std::string& channel, std::int64_t most);

/// Stores how a try ended, and gives up on what has waited too long or is past the backlog's bound.
void record_receipt(store::Connection& db, const Parcel& parcel, const Receipt& receipt, Time now,
                    Time next_attempt);

}  // namespace rota::alerts
