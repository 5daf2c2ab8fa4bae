#include "scheduler/alerts/channel_store.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "scheduler/store/channels.hpp"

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

void refuse_if_lent(store::Connection& db, std::string_view name) {
  const std::vector<std::string> borrowers = store::borrowers_of_channel(db, name);
  if (borrowers.empty()) return;
  throw Error(
      Cause::conflict,
      Phrase("channel_lent", "other channels borrow the SMTP server of {channel}: {borrowers}",
             name, fmt::join(borrowers, ", ")));
}

void refuse_if_full(store::Connection& db) {
  if (store::count_channels(db) < max_channels) return;
  throw Error(Cause::conflict,
              Phrase("too_many_channels", "there may be at most {limit} channels: delete one first",
                     max_channels));
}

}  // namespace

Error channel_not_found(std::string_view name) {
  return {Cause::not_found,
          Phrase("channel_not_found", "there is no channel named {channel}", name)};
}

std::optional<Channel> find_channel(store::Connection& db, std::string_view name) {
  const auto settings = store::find_channel_settings(db, name);
  return settings ? std::optional(decode_channel(*settings)) : std::nullopt;
}

Channel get_channel(store::Connection& db, std::string_view name) {
  if (auto channel = find_channel(db, name)) return std::move(*channel);
  throw channel_not_found(name);
}

Channel usable_channel(store::Connection& db, std::string_view name) {
  Channel channel = get_channel(db, name);
  if (channel.via.empty()) return channel;
  if (auto lender = find_channel(db, channel.via)) channel.smtp = std::move(lender->smtp);
  if (channel.smtp) return channel;
  throw Error(Cause::not_found,
              Phrase("smtp_server_missing",
                     "no SMTP server: create an email channel named {channel} with smtp settings",
                     channel.via));
}

std::vector<Channel> list_channels(store::Connection& db, std::string_view after,
                                   std::size_t limit) {
  std::vector<Channel> channels;
  for (const std::string& settings : store::list_channel_settings(db, after, limit)) {
    channels.push_back(decode_channel(settings));
  }
  return channels;
}

Channel save_channel(store::Connection& db, Channel channel, Time now) {
  const auto stored = find_channel(db, channel.name);
  complete_secrets(channel, stored ? &*stored : nullptr);
  if (!stored) refuse_if_full(db);
  if (stored && stored->smtp && !channel.smtp) refuse_if_lent(db, channel.name);
  channel.created_at = stored ? stored->created_at : now;
  channel.updated_at = now;

  JsonWriter settings;
  write_channel_fields(settings.begin_object(), channel, Detail::secrets);
  store::save_channel_settings(db, channel.name, channel.via, settings.end_object().take());
  return channel;
}

void delete_channel(store::Connection& db, std::string_view name) {
  if (get_channel(db, name).smtp) refuse_if_lent(db, name);
  store::delete_channel_settings(db, name);
}

}  // namespace rota::alerts
