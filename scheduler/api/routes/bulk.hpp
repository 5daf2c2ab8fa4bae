#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "scheduler/api/call.hpp"

namespace rota::api {

/// The `ids` of a bulk call, whose only other member is `action`.
std::vector<std::int64_t> read_bulk_ids(JsonValue body);

/// Both run on the core's thread.
struct BulkAction {
  /// Adds what acting on the id needs, and roughly how many rows that writes.
  std::function<void(const Scheduler&, std::int64_t id, Lookup&)> prepare;
  /// Returns the run that it made, or zero.
  std::function<RunId(Change&, std::int64_t id)> act;
};

/// Acts on each id, in as many commits as their size takes, and answers with each refusal beside
/// the others' success.
void act_on_each(Call& call, const std::vector<std::int64_t>& ids, BulkAction action);

}  // namespace rota::api
