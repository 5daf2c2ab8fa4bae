#include "scheduler/api/routes/bulk.hpp"

#include "scheduler/api/responses.hpp"
#include "scheduler/core/members.hpp"

namespace rota::api {
namespace {

constexpr std::size_t rows_in_bulk_commit = 1024;

struct Bulk {
  struct Item {
    std::int64_t id = 0;
    RunId run = 0;
    std::optional<Error> refusal;
  };

  BulkAction action;
  std::vector<Item> items;
  /// The items before the first are committed, and those up to the second are in hand.
  std::size_t done = 0;
  std::size_t end = 0;
};

http::Response bulk_response(const Bulk& bulk) {
  const auto write = [](JsonWriter& json, const Bulk::Item& item) {
    json.field("id", item.id).field("ok", !item.refusal);
    if (!item.refusal) return void(json.field_if_set("run", item.run));
    json.field("error", std::string_view(item.refusal->what()));
    json.field("error_code", unless_empty(item.refusal->phrase().code));
    json.field("error_arguments", item.refusal->phrase().arguments);
  };
  return object_response(
      [&](JsonWriter& json) { write_objects(json, "items", bulk.items, write); });
}

void act_on_next(Call& call, const std::shared_ptr<Bulk>& bulk) {
  const auto prepare = [bulk](const Scheduler& core) {
    Lookup lookup;
    while (bulk->end < bulk->items.size() && lookup.rows < rows_in_bulk_commit)
      bulk->action.prepare(core, bulk->items[bulk->end++].id, lookup);
    return lookup;
  };
  const auto decide = [&call, bulk](Change& change) -> Call::Step {
    for (std::size_t i = bulk->done; i < bulk->end; ++i) {
      Bulk::Item& item = bulk->items[i];
      try {
        item.run = bulk->action.act(change, item.id);
      } catch (const Error& error) {
        if (error.cause() == Cause::internal) throw;
        item.refusal = error;
      }
    }
    return [&call, bulk] {
      bulk->done = bulk->end;
      bulk->done < bulk->items.size() ? act_on_next(call, bulk) : call.send(bulk_response(*bulk));
    };
  };
  // Once some are committed, a refusal of the whole call would have them repeated.
  const auto refuse_the_rest = [&call, bulk](const Error& error) {
    if (bulk->done == 0) return call.refuse(error);
    for (std::size_t i = bulk->done; i < bulk->items.size(); ++i) bulk->items[i].refusal = error;
    call.send(bulk_response(*bulk));
  };
  call.change(prepare, decide, refuse_the_rest);
}

}  // namespace

std::vector<std::int64_t> read_bulk_ids(JsonValue body) {
  body.allow_only({"action", "ids"});
  std::vector<std::int64_t> ids;
  each_item_up_to(body.at("ids"), 1000, [&](JsonValue id) { ids.push_back(id.integer(1)); });
  return ids;
}

void act_on_each(Call& call, const std::vector<std::int64_t>& ids, BulkAction action) {
  const auto bulk = std::make_shared<Bulk>(Bulk{std::move(action)});
  for (const std::int64_t id : ids) bulk->items.push_back({id});
  act_on_next(call, bulk);
}

}  // namespace rota::api
