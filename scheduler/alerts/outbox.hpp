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

/// A message that has been tried.
struct Parcel {
  std::string channel;
  std::string message_id;
  /// All that waited for the channel, in this message or not.
  std::int64_t waiting = 0;
};

/// What to commit before a channel's next message is read.
struct Packing {
  /// Whether to unpack all first.
  bool afresh = false;
  /// How many more alerts to pack.
  std::int64_t more = 0;
};

/// A program gets every alert in full, and the same ones at each try. People get one at a time,
/// or with `combine` a list of all that wait by now.
Packing plan_packing(Kind kind, store::WaitingCounts waiting, bool combine);
void pack(store::Connection& db, const std::string& channel, Packing packing, Time now);
/// Lists up to 100 alerts. `message.dashboard` is left empty.
Message read_packed(store::Connection& db, const std::string& channel);

/// Stores how a try ended, and gives up on what has waited too long or is past the backlog's bound.
void record_receipt(store::Connection& db, const Parcel& parcel, const Receipt& receipt, Time now,
                    Time next_attempt);

}  // namespace rota::alerts
