#pragma once

#include <atomic>
#include <string>
#include <string_view>

#include "common/http/server.hpp"
#include "scheduler/runtime/workers.hpp"

namespace rota::xxl_job {

/// Serves the job API of 3.5 and the console's endpoints by calling the REST API as the caller.
class Management {
 public:
  explicit Management(http::Handler rest_api) : rest_api_(std::move(rest_api)) {}
  ~Management();

  /// `endpoint` is the path below the admin's root, such as `jobinfo/add`.
  static bool serves(std::string_view endpoint);
  /// It does not block. Throws Error if it cannot take the call.
  void handle(const std::string& endpoint, http::Request request, const http::Responder& responder);

 private:
  http::Response answer(const std::string& endpoint, const http::Request& request) const;
  http::Response call_rest(http::Request request) const;

  http::Handler rest_api_;
  std::atomic<bool> stopping_ = false;
  /// Its own, since they wait for calls that need the shared ones.
  Workers workers_{4, 256};
};

}  // namespace rota::xxl_job
