#pragma once

#include <string>

#include "scheduler/store/store.hpp"

namespace rota::api {

/// Sets a user's password and makes them an administrator of all groups, straight in the database,
/// while the scheduler runs or not. It ends their sessions. Returns whether the user is new.
/// Throws Error.
bool reset_administrator(const store::Options& options, const std::string& name,
                         const std::string& password);

}  // namespace rota::api
