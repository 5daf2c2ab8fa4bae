#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/http/server.hpp"
#include "scheduler/core/fan_out.hpp"
#include "scheduler/runtime/services.hpp"

namespace rota::api {

/// A response with large outputs in it, which is never whole in memory.
struct OutputStream {
  http::Response head;
  /// Output `i` goes between texts `i` and `i + 1`.
  std::vector<std::string> texts;
  std::vector<StoredOutput> outputs;
  /// Whether the outputs stand inside JSON strings.
  bool escapes = false;
  /// Whose turn with the workers it takes.
  std::string caller;
  /// Runs on a worker if the store lacks a part of an output.
  std::function<void()> on_damage;
};

/// Sends a part at a time, each once the client has taken the one before. After any failure the
/// connection is broken, so that the client cannot take a part for the whole.
void send_outputs(Services& services, http::Responder responder, OutputStream stream);

}  // namespace rota::api
