#pragma once

#include <atomic>
#include <cstdint>
#include <unordered_set>

#include "common/http/connection.hpp"
#include "common/http/server.hpp"
#include "common/http/wire.hpp"

namespace rota::http {

class Session;

/// What the sessions of one server share.
struct Site {
  Site(Loop& loop, ServerOptions options, Handler handler, std::shared_ptr<TlsContext> tls)
      : loop(loop), options(std::move(options)), handler(std::move(handler)), tls(std::move(tls)) {}

  Loop& loop;
  ServerOptions options;
  Handler handler;
  std::shared_ptr<TlsContext> tls;
  std::unordered_set<Session*> sessions;
  std::size_t body_bytes = 0;
  /// Requests whose response has not been written in full.
  std::atomic<std::size_t> unanswered = 0;
  bool shutting_down = false;
};

/// The server's end of one connection. It serves one request at a time, and keeps reading
/// meanwhile, which is how it notices a client that has gone.
class Session final : public Connection {
 public:
  Session(std::shared_ptr<Site> site, std::string peer);

  void serve(int descriptor, bool ipv6);
  /// Closes without telling the handler, which may be gone.
  void abandon();

 private:
  class Answer;
  enum class Phase : std::uint8_t { idle, head, body, handling, streaming, finishing, lingering };

  void on_ready() override;
  void on_input() override;
  void on_drained() override;
  void on_end(const std::string& failure) override;
  void on_deadline() override;
  void on_closed() override;

  void await_request();
  void parse();
  void accept_head();
  void account_for_body();
  void check_body_size(std::uint64_t bytes) const;
  void call_handler();
  void refuse(Response problem);
  void release_request();

  std::string response_head(const Response& response, std::string_view framing);
  void respond(Response response);
  void begin_stream(const Response& head);
  void write_piece(const std::string& piece, std::function<void()> written);
  void end_stream();
  void allow_time_for(std::size_t bytes);

  std::shared_ptr<Site> site_;
  std::string peer_;
  Parser parser_;
  Request request_;
  Phase phase_ = Phase::idle;
  /// Counts requests, so that a late call on an earlier one's Responder does nothing.
  std::uint64_t serial_ = 0;
  /// Calls that other threads have queued for the loop. Later ones must not overtake them.
  std::atomic<int> queued_calls_ = 0;
  std::function<void()> aborted_;
  std::size_t body_limit_ = 0;
  std::size_t body_bytes_ = 0;
  Tick body_started_;
  bool counted_ = false;
  bool client_done_ = false;
  bool keep_alive_ = false;
  bool http_1_0_ = false;
  bool head_only_ = false;
};

}  // namespace rota::http
