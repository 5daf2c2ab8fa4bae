#pragma once

#include <string>

#include "scheduler/api/route.hpp"

namespace rota::api {

/// Merges the files in openapi/ into one JSON document, and adds each route's role from the table.
/// Throws std::logic_error if a route and its description disagree, or one lacks the other.
std::string openapi_document(const Routes& routes);

}  // namespace rota::api
