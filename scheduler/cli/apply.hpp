#pragma once

#include "common/json_reader.hpp"

namespace rota::cli {

/// Prints what `POST /jobs/apply` did with the body `request`. For a dry run that is a diff.
void print_apply_result(JsonValue result, JsonValue request);
/// Prints a list of the API's changes as `-` and `+` lines.
void print_changes(JsonValue changes);

}  // namespace rota::cli
