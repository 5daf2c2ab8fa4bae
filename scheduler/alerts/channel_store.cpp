#include "scheduler/alerts/channel_store.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace rota::alerts {
namespace {

/// Each channel has a thread while it has something to send, so their number needs a bound.
constexpr std::int64_t max_channels = 2000;

Channel decode_channel(std::string_view settings) {
  JsonDocument document;
  const JsonValue json = document.parse(settings);
  Channel channel = read_channel(json);
  channel.created_at = json.at("created_at").time();
  channel.updated_at = json.at("updated_at").time();
  return channel;
}

void refuse_if_lent(sql::Connection& db, std::string_view name) {
  std::vector<std::string> borrowers;
  db.query("SELECT name FROM channels WHERE via = $1 ORDER BY name LIMIT 10", {name},
           [&](const sql::Row& row) { borrowers.emplace_back(row.text(0)); });
  if (borrowers.empty()) return;
  throw Error(Cause::conflict, fmt::format("other channels borrow the SMTP server of {}: {}", name,
                                           fmt::join(borrowers, ", ")));
}

void refuse_if_full(sql::Connection& db) {
  std::int64_t count = 0;
  db.query("SELECT COUNT(*) FROM channels", {},
           [&](const sql::Row& row) { count = row.integer(0); });
  if (count < max_channels) return;
  throw Error(Cause::conflict,
              fmt::format("there may be at most {} channels: delete one first", max_channels));
}

}  // namespace

std::optional<Channel> find_channel(sql::Connection& db, std::string_view name) {
  std::optional<Channel> channel;
  db.query("SELECT settings FROM channels WHERE name = $1", {name},
           [&](const sql::Row& row) { channel = decode_channel(row.text(0)); });
  return channel;
}

Channel get_channel(sql::Connection& db, std::string_view name) {
  if (auto channel = find_channel(db, name)) return std::move(*channel);
  throw Error(Cause::not_found, fmt::format("there is no channel named {}", name));
}

Channel usable_channel(sql::Connection& db, std::string_view name) {
  Channel channel = get_channel(db, name);
  if (channel.via.empty()) return channel;
  if (auto lender = find_channel(db, channel.via)) channel.smtp = std::move(lender->smtp);
  if (channel.smtp) return channel;
  throw Error(Cause::not_found,
              fmt::format("no SMTP server: create an email channel named {} with smtp settings",
                          channel.via));
}

std::vector<Channel> list_channels(sql::Connection& db, std::string_view after, std::size_t limit) {
  std::vector<Channel> channels;
  db.query("SELECT settings FROM channels WHERE name > $1 ORDER BY name LIMIT $2",
           {after, static_cast<std::int64_t>(limit)},
           [&](const sql::Row& row) { channels.push_back(decode_channel(row.text(0))); });
  return channels;
}

Channel save_channel(sql::Connection& db, Channel channel, Time now) {
  const auto stored = find_channel(db, channel.name);
  complete_secrets(channel, stored ? &*stored : nullptr);
  if (!stored) refuse_if_full(db);
  if (stored && stored->smtp && !channel.smtp) refuse_if_lent(db, channel.name);
  channel.created_at = stored ? stored->created_at : now;
  channel.updated_at = now;

  JsonWriter settings;
  write_channel_fields(settings.begin_object(), channel, Detail::secrets);
  db.execute(
      "INSERT INTO channels (name, via, settings) VALUES ($1, $2, $3) "
      "ON CONFLICT (name) DO UPDATE SET via = excluded.via, settings = excluded.settings",
      {channel.name, channel.via, settings.end_object().take()});
  return channel;
}

void delete_channel(sql::Connection& db, std::string_view name) {
  if (get_channel(db, name).smtp) refuse_if_lent(db, name);
  db.execute("DELETE FROM channels WHERE name = $1", {name});
}

}  // namespace rota::alerts
