#pragma once

#include <atomic>

#include "scheduler/alerts/payload.hpp"

namespace rota::alerts {

/// Makes one try to send a message, and blocks for at most 20 seconds, or about one after
/// `abandon` is set. An email channel must have its server filled in.
Receipt transfer(const Channel& channel, const Message& message, const std::atomic<bool>& abandon);

}  // namespace rota::alerts
