#include "scheduler/store/deliveries.hpp"

#include <algorithm>

#include "scheduler/store/select.hpp"

namespace rota::store {
namespace {

constexpr std::int64_t alerts_a_search = 200'000;

constexpr std::string_view select_deliveries =
    "SELECT id, event, at, group_name, job, job_name, run, executor, cause, repeats, channel, "
    "state, attempts, last_error, next_attempt_at, delivered_at, scheduled_at, scheduled_date "
    "FROM alerts";

AlertEvent event_named(std::string_view name) { return from_name<AlertEvent>(name).value(); }

Delivery delivery_from(Fields& row) {
  Delivery delivery;
  delivery.id = row.number();
  delivery.alert = {.event = event_named(row.text()),
                    .at = row.time(),
                    .group = std::string(row.text()),
                    .job = row.number(),
                    .job_name = std::string(row.text()),
                    .run = row.number(),
                    .executor = std::string(row.text()),
                    .cause = std::string(row.text()),
                    .repeats = row.number()};
  delivery.channel = row.text();
  delivery.state = from_name<DeliveryState>(row.text()).value();
  delivery.attempts = row.number();
  if (const auto error = row.text(); !error.empty()) delivery.error = error;
  if (const Time next = row.time(); delivery.state == DeliveryState::pending && next != Time()) {
    delivery.next_attempt_at = next;
  }
  delivery.delivered_at = row.maybe_time();
  delivery.alert.scheduled_at = row.maybe_time();
  delivery.alert.scheduled_date = row.text();
  return delivery;
}

}  // namespace

Page<Delivery> list_deliveries(Connection& db, const DeliveryFilter& filter, const Paging& paging) {
  Page<Delivery> page;
  if (filter.groups && filter.groups->empty()) return page;
  const std::int64_t below = paging.cursor.empty()
                                 ? query_integer(db, "SELECT MAX(id) FROM alerts").value_or(0) + 1
                                 : read_cursor_number(paging.cursor);
  if (below <= 0) refuse_cursor();
  const std::int64_t floor = below - alerts_a_search;

  Select select(db);
  select.where("id < {} AND id >= {}", {below, floor}).where_groups(filter.groups);
  select.where_set("job = {}", filter.job).where_set("channel = {}", filter.channel);
  if (filter.state) select.where("state = {}", {name_of(*filter.state)});
  if (filter.event) select.where("event = {}", {name_of(*filter.event)});
  select.run(select_deliveries, "ORDER BY id DESC LIMIT " + select.bind(rows_to_fetch(paging)),
             [&](Fields& row) { page.items.push_back(delivery_from(row)); });

  if (page.items.size() > paging.limit) {
    page.items.pop_back();
    page.next_cursor = std::to_string(page.items.back().id);
  } else if (query_integer(db, "SELECT id FROM alerts WHERE id < $1 LIMIT 1", {floor})) {
    page.next_cursor = std::to_string(floor);
  }
  return page;
}

std::optional<Delivery> find_delivery(Connection& db, std::int64_t id) {
  std::optional<Delivery> found;
  Select(db).where("id = {}", {id}).run(select_deliveries, "", [&](Fields& row) {
    found = delivery_from(row);
  });
  return found;
}

bool requeue_failed(Connection& db, std::int64_t id, Time now) {
  return db.execute(
             "UPDATE alerts SET state = 'pending', message_id = '', next_attempt_at = 0, "
             "resent_at = $2 WHERE id = $1 AND state = 'failed'",
             {id, to_millis(now)}) > 0;
}

std::vector<WaitingChannel> waiting_channels(Connection& db) {
  std::vector<WaitingChannel> channels;
  db.query(
      "SELECT waiting.channel, channels.name FROM (SELECT DISTINCT channel FROM alerts WHERE "
      "state = 'pending') AS waiting LEFT JOIN channels ON channels.name = waiting.channel",
      {}, [&](const sql::Row& row) {
        channels.push_back({std::string(row.text(0)), !row.is_null(1)});
      });
  return channels;
}

WaitingCounts count_waiting(Connection& db, std::string_view channel) {
  WaitingCounts counts;
  db.query(
      "SELECT COUNT(*), COUNT(NULLIF(message_id, '')) FROM alerts WHERE channel = $1 AND "
      "state = 'pending'",
      {channel}, [&](const sql::Row& row) {
        counts = {row.integer(0), row.integer(1)};
      });
  return counts;
}

void pack_waiting(Connection& db, std::string_view channel, std::int64_t most,
                  std::string_view message_id) {
  db.execute(
      "UPDATE alerts SET message_id = $3 WHERE id IN (SELECT id FROM alerts WHERE channel = $1 AND "
      "state = 'pending' AND message_id = '' ORDER BY id LIMIT $2)",
      {channel, most, message_id});
}

void unpack_waiting(Connection& db, std::string_view channel) {
  db.execute(
      "UPDATE alerts SET message_id = '' WHERE channel = $1 AND state = 'pending' AND "
      "message_id <> ''",
      {channel});
}

PackedSummary summarise_packed(Connection& db, std::string_view channel) {
  PackedSummary summary;
  db.query(
      "SELECT event, COUNT(*), MAX(message_id) FROM alerts WHERE channel = $1 AND "
      "state = 'pending' AND message_id <> '' GROUP BY event",
      {channel}, [&](const sql::Row& row) {
        summary.counts[event_named(row.text(0))] = row.integer(1);
        summary.message_id = std::max(summary.message_id, std::string(row.text(2)));
      });
  return summary;
}

std::vector<Delivery> list_packed(Connection& db, std::string_view channel,
                                  std::string_view message_id, std::int64_t most) {
  std::vector<Delivery> waiting;
  Select select(db);
  select.where("channel = {} AND state = 'pending' AND message_id <> '' AND message_id <= {}",
               {channel, message_id});
  select.run(select_deliveries, "ORDER BY id LIMIT " + select.bind(most),
             [&](Fields& row) { waiting.push_back(delivery_from(row)); });
  return waiting;
}

void record_attempt(Connection& db, std::string_view channel, std::string_view message_id,
                    const DeliveryAttempt& attempt) {
  const bool delivered = attempt.outcome == DeliveryState::delivered;
  db.execute(
      "UPDATE alerts SET state = $3, attempts = attempts + 1, last_error = $4, "
      "next_attempt_at = $5, delivered_at = $6 WHERE channel = $1 AND state = 'pending' AND "
      "message_id <> '' AND message_id <= $2",
      {channel, message_id, name_of(attempt.outcome), attempt.error, to_millis(attempt.next_at),
       delivered ? std::optional(to_millis(attempt.at)) : std::nullopt});
}

void fail_waiting_since_before(Connection& db, std::string_view channel, Time limit,
                               std::string_view error) {
  db.execute(
      "UPDATE alerts SET state = 'failed', last_error = $3 WHERE channel = $1 AND "
      "state = 'pending' AND at < $2 AND resent_at < $2",
      {channel, to_millis(limit), error});
}

void fail_all_but_newest(Connection& db, std::string_view channel, std::int64_t kept,
                         std::string_view error) {
  db.execute(
      "UPDATE alerts SET state = 'failed', last_error = $2 WHERE channel = $1 AND "
      "state = 'pending' AND id <= (SELECT id FROM alerts WHERE channel = $1 AND "
      "state = 'pending' ORDER BY id DESC LIMIT 1 OFFSET $3)",
      {channel, error, kept});
}

void fail_unknown_channels(Connection& db) {
  db.execute(
      "UPDATE alerts SET state = 'failed', last_error = 'there is no channel named ' || channel "
      "WHERE state = 'pending' AND channel NOT IN (SELECT name FROM channels)");
}

}  // namespace rota::store
