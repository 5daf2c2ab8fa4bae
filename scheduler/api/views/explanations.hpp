#pragma once

// The usual run stores codes and no text. These put them into words when it is read.

#include "common/phrase.hpp"
#include "scheduler/core/run.hpp"

namespace rota::api {

/// The run's own message, which every wait and skip has, or else its state.
Phrase explain_state(const Run& run);
/// Why it went to its executor. Empty while it has none.
Phrase explain_routing(const Run& run);

}  // namespace rota::api
