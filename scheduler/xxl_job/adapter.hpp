#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

#include "common/http/server.hpp"
#include "scheduler/runtime/services.hpp"

namespace rota::xxl_job {

/// Plays the part of an XXL-JOB admin toward its executors and the scripts that manage it.
class Adapter {
 public:
  /// Before the engine starts. Management calls are translated and passed to `rest_api`, so they
  /// obey its permissions. It sets `services.called_executors`.
  Adapter(Services& services, http::Handler rest_api);
  ~Adapter();

  /// Whether the request is for this adapter. It is asked before the REST API.
  static bool handles(const http::Request& head);
  /// For the requests that it handles. See http::ServerOptions::body_limit.
  static std::size_t body_limit(const http::Request& head);
  /// The token that an executor's call presents. Absent for a management call.
  static std::optional<std::string_view> executor_token(const http::Request& head);
  /// From any thread. It does not block, and it always answers.
  void handle(http::Request request, const http::Responder& responder);
  /// Call it before stopping the engine. It blocks for up to two seconds, until the starts that it
  /// has taken from the core are sent, since they cannot be sent after a restart.
  void wind_down();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rota::xxl_job
