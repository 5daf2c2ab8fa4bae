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

http::Response act_on_each(const std::vector<std::int64_t>& ids,
                           const std::function<RunId(std::int64_t)>& act) {
  const auto write = [&](JsonWriter& json, std::int64_t id) {
    json.field("id", id);
    try {
      const RunId run = act(id);
      json.field("ok", true).field_if_set("run", run);
    } catch (const Error& error) {
      json.field("ok", false).field("error", std::string_view(error.what()));
      json.field("error_code", unless_empty(error.phrase().code));
      json.field("error_arguments", error.phrase().arguments);
    }
  };
  return object_response([&](JsonWriter& json) { write_objects(json, "items", ids, write); });
}

}  // namespace rota::api
