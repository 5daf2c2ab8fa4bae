// Lanes, pools and idempotent calls as rows.

#include <fmt/format.h>

#include <sstream>

#include "common/json_writer.hpp"
#include "common/log.hpp"
#include "scheduler/core/codec.hpp"
#include "scheduler/store/records.hpp"

namespace rota::store {
namespace {

constexpr std::string_view lane_columns =
    "id job kind priority group_name:text despite_pause reason fire_count bytes head_at head_run "
    "first_expiry restored_at restored_below backfill backfill_concurrency";

}  // namespace

const Table& tables::lanes() {
  static const Table table = Table::of("lanes", lane_columns, "id", "group_name");
  return table;
}

const Table& tables::stored_lanes() {
  static const Table table =
      Table::of("lanes", std::string(lane_columns) + " cancelled_at cancelled_by:text");
  return table;
}

void add_row(Rows& rows, const Lane& lane) {
  rows.add({lane.id, lane.job, code_of(lane.kind), lane.priority, lane.group,
            int{lane.despite_pause}, code_of(lane.reason), lane.count, lane.bytes,
            to_millis(lane.head.at), lane.head.run, millis_or_null(lane.first_expiry),
            lane.restored ? sql::Parameter(to_millis(lane.restored->at)) : nullptr,
            lane.restored ? lane.restored->run : 0, lane.backfill.id, lane.backfill.concurrency});
}

Lane lane_from(Fields& row) {
  Lane lane;
  lane.id = row.number();
  lane.job = row.number();
  lane.kind = row.number<LaneKind>();
  lane.priority = row.maybe_number();
  lane.group = row.text();
  lane.despite_pause = row.number<bool>();
  lane.reason = row.number<Reason>();
  lane.count = row.number();
  lane.bytes = row.number();
  lane.head = {row.time(), row.number()};
  lane.first_expiry = row.maybe_time();
  const std::optional<Time> restored_at = row.maybe_time();
  if (const RunId below = row.number(); restored_at) lane.restored = {*restored_at, below};
  lane.backfill = {row.number(), row.number<std::int32_t>()};
  return lane;
}

StoredLane stored_lane_from(Fields& row) {
  StoredLane stored{lane_from(row)};
  if (const std::optional<Time> at = row.maybe_time())
    stored.cancellation = {stored.lane.id, *at, std::string(row.text())};
  return stored;
}

const Table& tables::pools() {
  static const Table table =
      Table::of("pools", "name:text definition:text starts:text", "name", "definition");
  return table;
}

void add_row(Rows& rows, const StoredPool& stored) {
  JsonWriter json;
  write_pool_members(json.begin_object(), stored.pool);
  std::string starts;
  for (const auto& [at, count] : stored.starts)
    starts += fmt::format("{} {} ", to_millis(at), count);
  rows.add({stored.pool.name, rows.keep(json.end_object().take()), rows.keep(std::move(starts))});
}

StoredPool pool_from(Fields& row) {
  StoredPool stored{
      {.name = std::string(row.text()), .description = "Its settings were damaged", .slots = 0}};
  try {
    stored.pool = read_pool(JsonDocument().parse(row.text()));
  } catch (const Error& error) {
    log::error("the pool {} cannot be read, so it has no slots until it is edited: {}",
               stored.pool.name, error.what());
  }
  std::istringstream starts{std::string(row.text())};
  for (std::int64_t at = 0, count = 0; starts >> at >> count;)
    stored.starts.push_back({from_millis(at), count});
  return stored;
}

const Table& tables::idempotent_calls() {
  static const Table table =
      Table::of("idempotent_calls", "id job name:text at fingerprint runs:text");
  return table;
}

void add_row(Rows& rows, const IdempotentCall& call) {
  std::string runs;
  RunId previous = 0;
  for (const auto& [id, replaced] : call.fires) {
    fmt::format_to(std::back_inserter(runs), "{} ",
                   2 * (id - std::exchange(previous, id)) + (replaced ? 1 : 0));
  }
  rows.add({call.id, call.name.job, call.name.key, to_millis(call.at), call.fingerprint,
            rows.keep(std::move(runs))});
}

IdempotentCall idempotent_call_from(Fields& row) {
  IdempotentCall call{
      row.number(), {row.number(), std::string(row.text())}, row.time(), row.number()};
  std::istringstream runs{std::string(row.text())};
  for (RunId run = 0, step = 0; runs >> step;)
    call.fires.push_back({run += step >> 1, (step & 1) != 0});
  return call;
}

}  // namespace rota::store
