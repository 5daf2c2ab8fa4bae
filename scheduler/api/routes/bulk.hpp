#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "common/json_writer.hpp"
#include "scheduler/api/call.hpp"

namespace rota::api {

/// The `ids` of a bulk call, whose only other member is `action`.
std::vector<std::int64_t> read_bulk_ids(JsonValue body);

/// The answer to a bulk call, which reports each refusal beside the others' success.
class BulkReport {
 public:
  BulkReport() { json_.begin_object().key("items").begin_array(); }

  /// Calls `act`, which returns the run that it made, or zero.
  void add(std::int64_t id, const std::function<RunId()>& act);
  http::Response finish();

 private:
  JsonWriter json_;
};

}  // namespace rota::api
