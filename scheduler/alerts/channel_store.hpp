#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "scheduler/alerts/channel.hpp"
#include "scheduler/store/connection.hpp"

namespace rota::alerts {

Error channel_not_found(std::string_view name);

std::optional<Channel> find_channel(store::Connection& db, std::string_view name);
/// Like find_channel, but throws if there is none.
Channel get_channel(store::Connection& db, std::string_view name);
/// The channel with the server that it borrows filled in. Throws an Error that says what to create.
Channel usable_channel(store::Connection& db, std::string_view name);
/// In order of name, from the first one after `after`.
std::vector<Channel> list_channels(store::Connection& db, std::string_view after,
                                   std::size_t limit);

/// Creates or replaces, keeping the secrets that `channel` leaves out. Throws Error.
Channel save_channel(store::Connection& db, Channel channel, Time now);
/// Refused while other channels borrow its server.
void delete_channel(store::Connection& db, std::string_view name);

}  // namespace rota::alerts
