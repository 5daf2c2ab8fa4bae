#pragma once

#include <optional>

#include "common/http/message.hpp"

namespace rota::api {

/// The dashboard's file that the request asks for, if there is one.
std::optional<http::Response> dashboard_file(const http::Request& request);

}  // namespace rota::api
