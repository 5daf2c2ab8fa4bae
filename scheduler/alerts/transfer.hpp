#pragma once

#include <functional>

#include "scheduler/alerts/payload.hpp"

namespace rota::alerts {

/// When to break off a try before the server's time is up. Each is asked about once a second.
struct Patience {
  /// The try must end, whatever the server has got.
  std::function<bool()> exhausted;
  /// It had better begin again. That ends an email which has not been handed over yet.
  std::function<bool()> outdated = [] { return false; };
};

/// Makes one try to send a message. It blocks for up to a minute, or half an hour for an email.
/// An email channel must have its server filled in.
Receipt transfer(const Channel& channel, const Message& message, const Patience& patience);

}  // namespace rota::alerts
