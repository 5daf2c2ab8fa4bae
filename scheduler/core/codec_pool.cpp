#include "scheduler/core/codec.hpp"
#include "scheduler/core/codec_parts.hpp"

namespace rota {
namespace {

constexpr std::size_t max_groups_of_pool = 1000;
constexpr std::int64_t max_pool_slots = 1'000'000;
constexpr std::int64_t max_rate_count = 1'000'000'000;

Rate read_rate(JsonValue json) {
  const JsonMembers members(json, {"count", "per"});
  return {members.at("count").integer(1, max_rate_count),
          duration_between(members.at("per"), 10ms, 31 * 24h)};
}

}  // namespace

Pool read_pool(JsonValue json) {
  const JsonMembers members(json, {"name", "description", "groups", "slots", "rate", "status",
                                   "holders", "waiters", "users"});
  Pool pool{.name = read_group_name(members.at("name"))};
  if (const auto v = members.find("description")) pool.description = v->text(max_description_bytes);
  if (const auto v = members.find("groups")) {
    pool.groups = read_distinct(*v, max_groups_of_pool, read_group_name);
  }
  if (const auto v = members.find("slots")) pool.slots = v->integer(0, max_pool_slots);
  if (const auto v = members.find("rate")) pool.rate = read_rate(*v);
  if (!pool.slots && !pool.rate)
    json.fail(Phrase("pool_without_bound", "needs slots, a rate or both"));
  return pool;
}

void write_pool_members(JsonWriter& json, const Pool& pool) {
  json.field("name", pool.name).field("description", pool.description);
  json.field("groups", pool.groups).field("slots", pool.slots).key("rate");
  if (pool.rate) {
    json.begin_object().field("count", pool.rate->count).field("per", pool.rate->per).end_object();
  } else {
    json.null();
  }
}

}  // namespace rota
