#pragma once

// The mark that `rota move` leaves in a SQLite file, so that two copies never run the same jobs.

#include <filesystem>
#include <string>
#include <string_view>

#include "scheduler/store/sqlite.hpp"

namespace rota::store {

/// It also marks the file as a backup, since the installation goes on elsewhere.
void mark_as_moved(Sqlite& db, const std::string& destination);

/// Throws if the installation was moved, unless it was to `allowed`.
void refuse_if_moved(Sqlite& db, const std::filesystem::path& file, std::string_view allowed = {});

}  // namespace rota::store
