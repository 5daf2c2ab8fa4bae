#include "scheduler/api/responses.hpp"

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

Error run_not_found(RunId run) {
  return {Cause::not_found, Phrase("run_not_found", "there is no run {run}", run)};
}

Error from_not_before_to() {
  return {Cause::invalid, Phrase("from_not_before_to", "must be before `to`"), "from"};
}

}  // namespace rota::api
