#include "scheduler/api/responses.hpp"

#include <fmt/core.h>

namespace rota::api {

http::Response guarded(http::Response response) {
  response.headers.emplace_back("Cache-Control", "no-store");
  response.headers.emplace_back("X-Content-Type-Options", "nosniff");
  return response;
}

http::Response refusal_response(const Error& error) {
  http::Response response = http::problem_response(error);
  if (error.cause() == Cause::unauthenticated) {
    response.headers.emplace_back("WWW-Authenticate", "Bearer");
  }
  return response;
}

http::Response no_content() { return {204}; }

Error not_found(std::string_view kind, std::int64_t id) {
  return {Cause::not_found, fmt::format("there is no {} {}", kind, id)};
}

Error not_found(std::string_view kind, std::string_view name) {
  return {Cause::not_found, fmt::format("there is no {} \"{}\"", kind, name)};
}

}  // namespace rota::api
