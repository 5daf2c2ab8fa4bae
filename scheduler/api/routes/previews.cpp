#include <algorithm>
#include <cmath>
#include <set>

#include "common/phrases.hpp"
#include "scheduler/api/call.hpp"
#include "scheduler/api/responses.hpp"
#include "scheduler/api/routes/routes.hpp"
#include "scheduler/core/assignment.hpp"
#include "scheduler/core/codec.hpp"
#include "scheduler/core/members.hpp"

namespace rota::api {
namespace {

constexpr std::int64_t max_preview_weight = 10'000;
/// Each key costs two bytes to ask about, and a whole name to answer.
constexpr std::size_t max_preview_bytes = 64 << 20;

std::optional<Calendar> calendar_named_by(const Call& call, const Schedule& schedule) {
  const std::string& name = schedule.calendar_name();
  std::optional<Calendar> calendar;
  if (name.empty()) return calendar;
  call.context().services.engine.visit_and_wait([&](const Scheduler& core) {
    if (const Calendar* found = core.find_calendar(name)) calendar = *found;
  });
  if (!calendar) throw Error(Cause::invalid, calendar_not_found(name), "schedule.calendar");
  return calendar;
}

void preview_schedule(Call& call) {
  const JsonMembers body(call.body(), {"schedule", "after", "count"});
  const Schedule schedule = Schedule::read(body.at("schedule"));
  const auto given_after = body.find("after");
  const auto given_count = body.find("count");
  const Time anchor = given_after ? given_after->time() : wall_now();
  const std::int64_t count = given_count ? given_count->integer(1, 1000) : 10;

  const std::optional<Calendar> calendar = calendar_named_by(call, schedule);
  std::vector<Time> times;
  while (std::ssize(times) < count) {
    call.give_up_if_abandoned();
    const auto next = schedule.next_after(times.empty() ? anchor : times.back(), anchor,
                                          calendar ? &*calendar : nullptr);
    if (!next) break;
    times.push_back(*next);
  }
  call.send(object_response([&](JsonWriter& json) { json.field("times", times); }));
}

RingMember read_ring_member(JsonValue json) {
  if (!json.is_object()) return {json.text(255)};
  const JsonMembers member(json, {"name", "weight"});
  const auto weight = member.find("weight");
  return {member.at("name").text(255),
          weight ? static_cast<int>(weight->integer(1, max_ring_weight)) : 1};
}

std::vector<RingMember> read_ring_members(JsonValue json) {
  std::vector<RingMember> members;
  std::set<std::string> names;
  std::int64_t weight = 0;
  json.each_item([&](JsonValue item) {
    members.push_back(read_ring_member(item));
    if (!names.insert(members.back().name).second) item.fail(phrases::repeated());
    weight += members.back().weight;
    if (weight > max_preview_weight) {
      json.fail(Phrase("weights_too_large", "their weights must add up to at most {limit}",
                       max_preview_weight));
    }
  });
  if (members.empty()) json.fail(Phrase("ring_without_members", "must have at least one member"));
  return members;
}

/// How many of `keys` each member may own under `max_load_factor`.
std::vector<double> room_for(const Ring& ring, std::size_t keys) {
  const double factor = ring.spec().max_load_factor.value_or(INFINITY);
  double total = 0;
  for (const RingMember& member : ring.members()) total += member.weight;
  std::vector<double> room;
  for (const RingMember& member : ring.members()) {
    room.push_back(load_cap(static_cast<double>(keys) * member.weight / total, factor));
  }
  return room;
}

void preview_ring(Call& call) {
  const JsonMembers body(call.body(), {"ring", "members", "keys"});
  const auto given_ring = body.find("ring");
  const RingSpec spec = given_ring ? read_ring(*given_ring) : RingSpec();
  const Ring ring(spec, read_ring_members(body.at("members")));
  const JsonValue keys = body.at("keys");
  std::vector<double> room = room_for(ring, keys.size());
  const Ring::Accept has_room = [&](std::size_t member) { return room[member] > 0; };

  call.send(object_response([&](JsonWriter& json) {
    json.key("owners").begin_array();
    each_item_up_to(keys, 1'000'000, [&](JsonValue key) {
      call.give_up_if_abandoned();
      if (json.size() > max_preview_bytes) {
        keys.fail(Phrase("preview_too_large",
                         "their owners' names come to over {limit} bytes; ask about fewer keys",
                         max_preview_bytes));
      }
      const std::string text = key.is_integer() ? key.dump() : key.text(1024);
      const std::size_t owner = ring.owner(text, has_room).value();
      --room[owner];
      json.value(ring.members()[owner].name);
    });
    json.end_array();
  }));
}

}  // namespace

Routes preview_routes() {
  const auto on_worker = [](void (*handle)(Call&)) {
    return [handle](Call& call) { call.work([&call, handle] { handle(call); }); };
  };
  constexpr bool only_reads = true;
  return {
      {"POST",
       "/schedules/preview",
       signed_in,
       on_worker(preview_schedule),
       {},
       1 << 20,
       only_reads},
      {"POST", "/rings/preview", signed_in, on_worker(preview_ring), {}, 64 << 20, only_reads},
  };
}

}  // namespace rota::api
