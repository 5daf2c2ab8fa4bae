#include "common/phrases.hpp"
#include "scheduler/api/call.hpp"
#include "scheduler/api/responses.hpp"
#include "scheduler/api/routes/routes.hpp"
#include "scheduler/core/zone.hpp"
#include "scheduler/runtime/called_executors.hpp"
#include "scheduler/store/numbered_groups.hpp"

namespace rota::api {
namespace {

void list_refusals(Call& call) {
  const CalledExecutors* executors = call.context().services.called_executors;
  const store::Page<Refusal> page{executors != nullptr ? executors->refusals()
                                                       : std::vector<Refusal>()};
  call.send(page_response(page, [](JsonWriter& json, const Refusal& refusal) {
    json.field("app", refusal.app).field("address", refusal.address).field("peer", refusal.peer);
    json.field("cause", refusal.cause).field("first_at", refusal.first_at);
    json.field("last_at", refusal.last_at).field("count", refusal.count);
  }));
}

void list_numbered_groups(Call& call) {
  call.read([&call](store::Connection& db) {
    store::Page<store::NumberedGroup> page{store::load_numbered_groups(db)};
    std::erase_if(page.items,
                  [&](const store::NumberedGroup& group) { return !call.allowed_in(group.name); });
    call.send(page_response(page, [](JsonWriter& json, const store::NumberedGroup& group) {
      json.field("id", group.id).field("name", group.name).field("timezone", group.timezone);
    }));
  });
}

void number_groups(Call& call) {
  const JsonValue body = call.body();
  body.allow_only({"items"});
  std::vector<store::NumberedGroup> groups;
  body.at("items").each_item([&](JsonValue item) {
    item.allow_only({"id", "name", "timezone"});
    const JsonValue zone = item.at("timezone");
    const std::string zone_name = zone.text(64);
    groups.push_back({item.at("id").integer(1, INT32_MAX), item.at("name").text(64),
                      zone.checked([&] { return Zone::named(zone_name).name(); })});
  });
  call.change([&call, groups](Change& change) {
    for (const store::NumberedGroup& group : groups) {
      if (change.core.find_group(group.name) == nullptr)
        throw Error(Cause::not_found, phrases::group_not_found(group.name));
    }
    change.audit({.name = "xxl-job.number-groups"});
    change.write = [groups](store::Connection& db) {
      for (const store::NumberedGroup& group : groups) {
        store::save_numbered_group(db, group);
      }
    };
    return call.answer(no_content());
  });
}

}  // namespace

Routes xxl_job_routes() {
  return {
      {"GET", "/xxl-job/refusals", administrator, list_refusals},
      {"GET", "/xxl-job/groups", group_viewer, list_numbered_groups},
      {"POST", "/xxl-job/groups", administrator, number_groups},
  };
}

}  // namespace rota::api
