#pragma once

// The graphs that flows start with.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// The job and everything downstream of it, as they are now. While that stays the same, so does the
/// answer.
std::shared_ptr<const FlowShape> shape_of(State& state, LiveJob& root);
/// Lets the job's next flows share a shape that was loaded.
void offer_shape(LiveJob& root, const std::shared_ptr<const FlowShape>& shape);
/// A job in some graph is about to change its name, its group or its `after`, or to go.
void outdate_shapes(State& state);

}  // namespace rota::core
