#pragma once

#include <cstddef>
#include <memory>

#include "common/http/server.hpp"
#include "scheduler/alerts/dispatcher.hpp"
#include "scheduler/runtime/services.hpp"

namespace rota::api {

/// The REST API, the health checks, the metrics and the dashboard's files.
class Api {
 public:
  /// Before the engine starts.
  Api(Services& services, alerts::Dispatcher& alerts);
  ~Api();

  /// From any thread. It does not block, and it always answers.
  void handle(http::Request request, http::Responder responder);
  /// See http::ServerOptions::body_limit.
  std::size_t body_limit(const http::Request& head) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rota::api
