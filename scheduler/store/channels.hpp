#pragma once

// Alert channels. Their settings are JSON, secrets included, that the store does not look into.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/store/connection.hpp"

namespace rota::store {

std::optional<std::string> find_channel_settings(Connection& db, std::string_view name);
/// In order of name, from the first one after `after`.
std::vector<std::string> list_channel_settings(Connection& db, std::string_view after,
                                               std::size_t limit);
std::int64_t count_channels(Connection& db);
/// The first ten names of the channels that borrow this one's SMTP server.
std::vector<std::string> borrowers_of_channel(Connection& db, std::string_view name);

/// Creates or replaces. `via` is the channel whose server it borrows, or empty.
void save_channel_settings(Connection& db, std::string_view name, std::string_view via,
                           std::string_view settings);
void delete_channel_settings(Connection& db, std::string_view name);

}  // namespace rota::store
