#include "scheduler/alerts/outbox.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace rota::alerts {
namespace {

constexpr std::int64_t max_listed = 100;
constexpr std::int64_t log_tail_bytes = 8192;
constexpr std::int64_t ids_a_search = 200'000;

constexpr std::string_view select_deliveries =
    "SELECT id, event, at, group_name, job, job_name, run, executor, cause, repeats, channel, "
    "state, attempts, last_error, next_attempt_at, delivered_at FROM alerts ";

AlertEvent event_named(std::string_view name) { return from_name<AlertEvent>(name).value(); }

Delivery read_delivery(const sql::Row& row) {
  Delivery delivery;
  delivery.id = row.integer(0);
  delivery.alert = {.event = event_named(row.text(1)),
                    .at = from_millis(row.integer(2)),
                    .group = std::string(row.text(3)),
                    .job = row.integer(4),
                    .job_name = std::string(row.text(5)),
                    .run = row.integer(6),
                    .executor = std::string(row.text(7)),
                    .cause = std::string(row.text(8)),
                    .repeats = row.integer(9)};
  delivery.channel = row.text(10);
  delivery.state = from_name<DeliveryState>(row.text(11)).value();
  delivery.attempts = row.integer(12);
  if (!row.text(13).empty()) delivery.error = row.text(13);
  if (delivery.state == DeliveryState::pending && row.integer(14) != 0) {
    delivery.next_attempt_at = from_millis(row.integer(14));
  }
  if (!row.is_null(15)) delivery.delivered_at = from_millis(row.integer(15));
  return delivery;
}

std::string log_tail(sql::Connection& db, RunId run) {
  const auto listed = run == 0 ? std::nullopt : store::find_run(db, run);
  if (!listed) return {};
  const std::int64_t offset = std::max<std::int64_t>(listed->run.log_size - log_tail_bytes, 0);
  return last_lines(store::read_log(db, run, offset, log_tail_bytes).text);
}

template <class... Parameters>
std::int64_t query_number(sql::Connection& db, std::string_view statement,
                          const Parameters&... parameters) {
  std::int64_t number = 0;
  db.query(statement, {parameters...}, [&](const sql::Row& row) { number = row.integer(0); });
  return number;
}

void bound_backlog(sql::Connection& db, std::string_view channel) {
  db.execute(
      "UPDATE alerts SET state = 'failed', last_error = $2 WHERE channel = $1 AND "
      "state = 'pending' AND id <= (SELECT id FROM alerts WHERE channel = $1 AND "
      "state = 'pending' ORDER BY id DESC LIMIT 1 OFFSET $3)",
      {channel, fmt::format("dropped: {} newer alerts wait for this channel", max_backlog),
       max_backlog});
}

std::int64_t read_alert_cursor(std::string_view cursor) {
  std::int64_t id = 0;
  const char* const end = cursor.data() + cursor.size();
  if (std::from_chars(cursor.data(), end, id).ptr == end && id > 0) return id;
  throw Error(Cause::invalid, "must be the next_cursor of the page before", "cursor");
}

}  // namespace

std::vector<WaitingChannel> waiting_channels(sql::Connection& db) {
  std::vector<WaitingChannel> channels;
  db.query(
      "SELECT waiting.channel, channels.name FROM (SELECT DISTINCT channel FROM alerts WHERE "
      "state = 'pending') AS waiting LEFT JOIN channels ON channels.name = waiting.channel",
      {}, [&](const sql::Row& row) {
        channels.push_back({std::string(row.text(0)), !row.is_null(1)});
      });
  return channels;
}

std::int64_t count_waiting(sql::Connection& db, std::string_view channel) {
  return query_number(db, "SELECT COUNT(*) FROM alerts WHERE channel = $1 AND state = 'pending'",
                      channel);
}

Parcel pack_parcel(sql::Connection& db, const std::string& channel, std::int64_t most) {
  Parcel parcel{.channel = channel};
  Message& message = parcel.message;
  db.query(
      "SELECT event, COUNT(*), MAX(id) FROM (SELECT id, event FROM alerts WHERE channel = $1 AND "
      "state = 'pending' ORDER BY id LIMIT $2) AS oldest GROUP BY event",
      {channel, most}, [&](const sql::Row& row) {
        message.counts.at(static_cast<std::size_t>(event_named(row.text(0)))) = row.integer(1);
        parcel.last = std::max(parcel.last, row.integer(2));
      });
  db.query(fmt::format("{} WHERE channel = $1 AND state = 'pending' AND id <= $2 ORDER BY id "
                       "LIMIT $3",
                       select_deliveries),
           {channel, parcel.last, max_listed}, [&](const sql::Row& row) {
             Delivery delivery = read_delivery(row);
             message.notices.push_back({delivery.id, std::move(delivery.alert), {}});
           });
  if (message.notices.empty()) return parcel;
  if (most <= max_listed) {
    for (Notice& notice : message.notices) notice.log = log_tail(db, notice.alert.run);
  }
  // The time keeps it unique across installations, and after a backup is restored.
  const Notice& first = message.notices.front();
  message.id = fmt::format("rota-{}-{}-{}", to_millis(first.alert.at), first.id, parcel.last);
  return parcel;
}

void record_receipt(sql::Connection& db, const Parcel& parcel, const Receipt& receipt, Time now,
                    Time next_attempt) {
  const bool delivered = receipt.verdict == Receipt::Verdict::delivered;
  const bool again = receipt.verdict == Receipt::Verdict::try_again;
  db.execute(
      "UPDATE alerts SET state = $3, attempts = attempts + 1, last_error = $4, "
      "next_attempt_at = $5, delivered_at = $6 WHERE channel = $1 AND state = 'pending' AND "
      "id <= $2",
      {parcel.channel, parcel.last,
       delivered ? "delivered"
       : again   ? "pending"
                 : "failed",
       receipt.error, to_millis(next_attempt),
       delivered ? std::optional(to_millis(now)) : std::nullopt});
  if (again) {
    db.execute(
        "UPDATE alerts SET state = 'failed', last_error = $3 WHERE channel = $1 AND "
        "state = 'pending' AND at < $2",
        {parcel.channel, to_millis(now - give_up_after), "given up after a day: " + receipt.error});
  }
  if (parcel.waiting > max_backlog) bound_backlog(db, parcel.channel);
}

void fail_unknown_channels(sql::Connection& db) {
  db.execute(
      "UPDATE alerts SET state = 'failed', last_error = 'there is no channel named ' || channel "
      "WHERE state = 'pending' AND channel NOT IN (SELECT name FROM channels)");
}

store::Page<Delivery> list_deliveries(sql::Connection& db, const DeliveryFilter& filter,
                                      const store::Paging& paging) {
  store::Page<Delivery> page;
  if (filter.groups && filter.groups->empty()) return page;
  const std::int64_t below = paging.cursor.empty()
                                 ? query_number(db, "SELECT COALESCE(MAX(id), 0) + 1 FROM alerts")
                                 : read_alert_cursor(paging.cursor);
  const std::int64_t floor = below - ids_a_search;

  std::vector<sql::Parameter> parameters{below, floor, static_cast<std::int64_t>(paging.limit + 1)};
  const auto bind = [&](sql::Parameter value) {
    parameters.push_back(value);
    return fmt::format("${}", parameters.size());
  };
  std::string statement = fmt::format("{} WHERE id < $1 AND id >= $2", select_deliveries);
  if (filter.job) statement += " AND job = " + bind(*filter.job);
  if (filter.channel) statement += " AND channel = " + bind(*filter.channel);
  if (filter.state) statement += " AND state = " + bind(name_of(*filter.state));
  if (filter.event) statement += " AND event = " + bind(name_of(*filter.event));
  if (filter.groups) {
    statement += " AND group_name IN (";
    for (const std::string& group : *filter.groups) statement += bind(group) + ",";
    statement.back() = ')';
  }
  db.run(statement + " ORDER BY id DESC LIMIT $3", parameters,
         [&](const sql::Row& row) { page.items.push_back(read_delivery(row)); });

  if (page.items.size() > paging.limit) {
    page.items.pop_back();
    page.next_cursor = std::to_string(page.items.back().id);
  } else if (query_number(db, "SELECT id FROM alerts WHERE id < $1 LIMIT 1", floor) != 0) {
    page.next_cursor = std::to_string(floor);
  }
  return page;
}

}  // namespace rota::alerts
