#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "common/http/loop.hpp"
#include "common/http/message.hpp"
#include "common/time.hpp"

namespace rota::http {

/// How a call ended.
struct Reply {
  enum class Delivery : std::uint8_t {
    answered,
    /// No byte of the request was written, so sending it elsewhere is safe.
    not_sent,
    /// The request may have arrived.
    unknown,
  };

  Delivery delivery = Delivery::answered;
  Response response;
  /// Why there is no response, in plain words.
  std::string failure;

  bool answered() const { return delivery == Delivery::answered; }
};

struct ClientOptions {
  /// A PEM file of certificates to trust instead of the system's. Peers are always verified.
  std::string ca_file;
  Duration connect_timeout = 3s;
  /// A pooled connection that has been idle for longer is closed instead of reused.
  Duration max_idle = 30s;
  std::size_t max_response_bytes = std::size_t{512} << 20;
  /// Whether to go through the proxy that the environment names. See proxy_from_environment().
  bool use_proxy = false;
};

struct OutgoingRequest {
  /// Its target is appended to the client's base URL.
  Request request;
  /// For the whole call, or between two pieces when streaming.
  Duration timeout = 30s;
  /// When set, it gets the response's head, and `on_piece` gets the body instead of the Reply.
  /// The next piece is read once `more` has been called, from any thread.
  std::function<void(const Response& head)> on_head;
  std::function<void(std::string piece, std::function<void()> more)> on_piece;
};

/// Calls one server over pooled keep-alive connections, opening as many as there are calls in
/// flight. It never resends a request. Every member may be called from any thread.
class Client {
 public:
  /// Closes the call's connection, which ends the call.
  using Cancel = std::function<void()>;

  /// `base_url` is http or https and may have a path. Throws Error if it is not a usable URL.
  Client(Loop& loop, std::string_view base_url, ClientOptions options = {});
  ~Client();

  /// `done` runs once, on the loop, even if the client has been destroyed meanwhile.
  Cancel send(OutgoingRequest outgoing, std::function<void(Reply)> done);
  /// Blocks, so it must not be called on the loop.
  Reply fetch(OutgoingRequest outgoing);

  const std::string& base_url() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace rota::http
