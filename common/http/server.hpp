#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "common/http/loop.hpp"
#include "common/http/message.hpp"
#include "common/time.hpp"

namespace rota::http {

/// The way back to the client of one request. Every member may be called from any thread, and
/// does nothing once the client has gone or the response is complete.
class Exchange {
 public:
  virtual ~Exchange() = default;

  virtual void send(Response response) = 0;

  /// Starts a response of unknown length. `head.body` is ignored.
  virtual void begin_stream(Response head) = 0;
  /// `written` runs on the loop once the client has taken the piece, which bounds memory.
  virtual void write(std::string piece, std::function<void()> written) = 0;
  virtual void end_stream() = 0;

  /// `aborted` runs on the loop if the client goes away before the response is complete.
  virtual void on_abort(std::function<void()> aborted) = 0;
  /// Whether the client is known to have gone.
  virtual bool abandoned() const { return false; }
};

/// Dropping the last copy without answering sends a 500.
using Responder = std::shared_ptr<Exchange>;

/// Called on the loop's thread, so it must not block. An Error that it throws becomes a problem
/// response, and any other exception a 500. A HEAD request arrives as a GET.
using Handler = std::function<void(Request, Responder)>;

/// A load balancer answers 502 when the server closes a connection that it is about to reuse. The
/// one that keeps them longest, Google Cloud's, does so for 10 minutes.
inline constexpr Duration default_idle_timeout = 11min;

struct ServerOptions {
  /// HOST:PORT. Port 0 picks a free one.
  std::string listen = "127.0.0.1:8080";
  /// PEM files. With them the listener speaks TLS only.
  std::string tls_certificate;
  std::string tls_key;
  /// The most body bytes that a request may have, judged from its head before the body is read.
  /// 1 MiB unless set. An Error that it throws refuses the request.
  std::function<std::size_t(const Request&)> body_limit;
  Duration header_timeout = 10s;
  /// For a body in either direction, plus a second for every 64 KiB of it.
  Duration body_timeout = 30s;
  /// Between the requests of one connection.
  Duration idle_timeout = default_idle_timeout;
  /// Lowered to suit the process's limit of open files. Past it, each new connection closes the
  /// one that has waited longest for its client.
  std::size_t max_connections = 20000;
  /// The bodies of all unanswered requests together. Past it, large requests get a 429.
  std::size_t max_body_bytes_in_flight = std::size_t{1} << 30;
  /// What clients have yet to take of all responses together. Past it, a large response closes the
  /// connections that have gone longest without taking any of theirs.
  std::size_t max_unread_bytes = 256 << 20;
};

class Server {
 public:
  /// Listens at once. Throws an Error that names the address or the file at fault.
  Server(Loop& loop, ServerOptions options, Handler handler);
  ~Server();

  /// Such as `http://127.0.0.1:8080`, with the real port.
  std::string url() const;
  /// Reads the certificate and its key again, for new connections. If it throws an Error, the old
  /// ones stay in use. Only for a listener that speaks TLS.
  void reload_tls();
  /// Stops accepting, and waits up to `grace` for responses that are being written.
  void shut_down(Duration grace);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace rota::http
