#pragma once

#include <cstdint>

#include "common/time.hpp"
#include "scheduler/alerts/channel.hpp"
#include "scheduler/alerts/payload.hpp"

namespace rota::alerts {

/// Decides when a channel may be called, and whether its waiting alerts share a message.
///
/// Three things hold a message back: the service's rate limit, the back-off after a failure, and,
/// where people read the channel, an allowance of ten messages that regains one every 30 seconds.
class Pace {
 public:
  /// When the service may be called at all, as for a test.
  Tick next_call() const { return next_call_; }
  Tick next_alert() const;
  /// Whether `waiting` alerts are too many to send one by one.
  bool should_combine(std::int64_t waiting, Tick now) const;

  /// Notes a call that has just ended. `jitter` is in [0, 1).
  void called(Kind kind, const Receipt& receipt, Tick now, double jitter);
  /// Ends the back-off, because the channel's settings have changed.
  void forgive();

 private:
  Tick next_call_;
  Tick retry_at_;
  int failures_ = 0;
  /// When the allowance is whole again.
  Tick rested_at_;
};

}  // namespace rota::alerts
