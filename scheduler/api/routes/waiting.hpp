#pragma once

// Holding back the answer to a trigger until its fire, and its flow, have ended.

#include <optional>

#include "scheduler/api/call.hpp"

namespace rota::api {

/// `?wait=`. Throws an Error if it is too long.
std::optional<Duration> requested_wait(const Call& call);

/// Answers with the run and its `outcome`: 200 once that is final, or 202 when `wait` has passed or
/// this scheduler no longer leads. `first` is the fire's first run, and has been committed. It may
/// be called on any thread, and holds none while it waits.
void answer_when_ended(Call& call, store::ListedRun first, bool replaced, Duration wait);

}  // namespace rota::api
