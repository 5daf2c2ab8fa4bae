#include "scheduler/api/call.hpp"
#include "scheduler/api/responses.hpp"
#include "scheduler/api/routes/routes.hpp"

namespace rota::api {
namespace {

void write_audit_entry(JsonWriter& json, const store::AuditEntry& entry) {
  const store::AuditAction& action = entry.action;
  json.field("id", entry.id).field("at", entry.at).field("actor", entry.actor);
  json.field("action", action.name).field("group", unless_empty(action.group));
  json.field("job", unless_empty(action.job)).field("target", action.target);
  json.field("detail", action.detail).field("address", entry.address);
}

void get_audit(Call& call) {
  call.read([&call](store::Connection& db) {
    const Query query = call.query();
    const store::AuditFilter filter{call.groups(), query.text("actor"), query.text("action"),
                                    query.integer("job")};
    const std::int64_t before = query.integer("cursor").value_or(no_maximum);
    call.send(page_response(store::list_audit(db, filter, before, query.paging().limit),
                            write_audit_entry));
  });
}

}  // namespace

Routes audit_routes() {
  const std::vector<std::string_view> listing{"group", "actor", "action", "job", "limit", "cursor"};
  return {{"GET", "/audit", group_administrator, get_audit, listing}};
}

}  // namespace rota::api
