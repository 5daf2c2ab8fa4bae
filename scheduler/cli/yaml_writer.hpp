#pragma once

#include <string>

#include "common/json_reader.hpp"

namespace rota::cli {

/// Block YAML that any reader takes for the same value, with no raw control characters.
std::string to_yaml(JsonValue value);

}  // namespace rota::cli
