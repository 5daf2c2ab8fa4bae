#pragma once

#include <string>

#include "scheduler/cli/client.hpp"

namespace rota::cli {

/// Prints what `POST /jobs/apply` did with the body `request`. For a dry run that is a diff.
void print_apply_result(JsonValue result, JsonValue request);
/// Prints a list of the API's changes as `-` and `+` lines.
void print_changes(JsonValue changes);

/// The name of the email channel that imports make for an address.
std::string mail_channel_name(const std::string& address);
/// Makes that channel unless it exists, and returns its name.
std::string ensure_mail_channel(Client& client, const std::string& address);

}  // namespace rota::cli
