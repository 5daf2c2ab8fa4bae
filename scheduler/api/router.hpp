#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "common/http/message.hpp"
#include "scheduler/api/route.hpp"

namespace rota::api {

/// Finds the route for a request.
class Router {
 public:
  explicit Router(Routes routes);

  const Endpoint* find(const http::Request& head) const;
  /// The methods that the request's path has, as in an `Allow` header.
  std::string methods_for(const http::Request& head) const;

 private:
  bool matches(std::size_t route, const http::Request& head) const;

  Routes routes_;
  /// The segments of each route's whole path.
  std::vector<std::vector<std::string_view>> patterns_;
};

/// Where `{name}` is among the segments of a request for this route.
std::size_t segment_index(const Endpoint& route, std::string_view name);

}  // namespace rota::api
