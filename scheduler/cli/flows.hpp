#pragma once

#include <cstddef>
#include <string>

#include "scheduler/cli/client.hpp"

/// How flows and their steps are shown, both by `rota flow` and while one is followed.
namespace rota::cli {

/// How many of a fan-out's failures are shown unasked.
inline constexpr std::size_t first_failures = 10;

std::string step_path(JsonValue flow, JsonValue step);
/// GROUP/NAME, unless the caller may not see the job.
std::string step_label(JsonValue step);
/// "100 items: 97 succeeded, 3 failed". Empty for a step that is no fan-out.
std::string describe_items(JsonValue step);
/// A fan-out's first unsuccessful items as a table, and how to list the rest. Empty if it has none.
std::string describe_failures(Client& client, JsonValue flow, JsonValue step);

}  // namespace rota::cli
