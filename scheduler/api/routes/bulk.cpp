#include "scheduler/api/routes/bulk.hpp"

#include "scheduler/api/responses.hpp"
#include "scheduler/core/members.hpp"

namespace rota::api {

std::vector<std::int64_t> read_bulk_ids(JsonValue body) {
  body.allow_only({"action", "ids"});
  std::vector<std::int64_t> ids;
  each_item_up_to(body.at("ids"), 1000, [&](JsonValue id) { ids.push_back(id.integer(1)); });
  return ids;
}

void BulkReport::add(std::int64_t id, const std::function<RunId()>& act) {
  json_.begin_object().field("id", id);
  try {
    const RunId run = act();
    json_.field("ok", true).field_if_set("run", run);
  } catch (const Error& error) {
    if (error.cause() == Cause::internal) throw;
    json_.field("ok", false).field("error", std::string_view(error.what()));
    json_.field("error_code", unless_empty(error.phrase().code));
    json_.field("error_arguments", error.phrase().arguments);
  }
  json_.end_object();
}

http::Response BulkReport::finish() {
  return http::json_response(json_.end_array().end_object().take());
}

}  // namespace rota::api
