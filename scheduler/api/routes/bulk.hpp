#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "scheduler/api/call.hpp"

namespace rota::api {

/// The `ids` of a bulk call, whose only other member is `action`.
std::vector<std::int64_t> read_bulk_ids(JsonValue body);

/// Calls `act` for each id, and reports each refusal beside the others' success. `act` returns the
/// run that it made, or zero.
http::Response act_on_each(const std::vector<std::int64_t>& ids,
                           const std::function<RunId(std::int64_t)>& act);

}  // namespace rota::api
