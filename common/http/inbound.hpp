#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <unordered_set>

#include "common/http/connection.hpp"
#include "common/http/server.hpp"

namespace rota::http {

class Inbound;

/// What the connections of one server share.
struct Site {
  Loop& loop;
  ServerOptions options;
  Handler handler;
  std::optional<asio::ssl::context> tls;
  std::unordered_set<Inbound*> connections;
  std::size_t body_bytes = 0;
  /// Requests whose response has not been written in full.
  std::atomic<std::size_t> unanswered = 0;
  bool shutting_down = false;
};

/// The server's end of one connection. One coroutine reads requests, one at a time, and another
/// writes each response. The first goes on reading meanwhile, and so notices a client that has
/// gone.
class Inbound final : public Connection {
 public:
  Inbound(std::shared_ptr<Site> site, const Tcp::endpoint& peer, int descriptor);

  void start();
  /// Closes without telling the handler, which may be gone.
  void abandon();

 private:
  class Answer;
  enum class Phase : std::uint8_t { idle, reading, handling, streaming, finishing };
  struct Piece {
    std::string bytes;
    std::function<void()> written;
  };

  void on_deadline() override;
  void on_closed() override;
  void spawn(Async<> work);

  Async<> serve();
  Async<> take_request();
  std::size_t admit(Request& head, std::uint64_t length, bool chunked) const;
  void account_for_body(std::size_t bytes, std::size_t limit);
  void give_up_reading(const Fault& fault);
  void call_handler(Request request);
  void release_request();

  void refuse(Response problem);
  void respond(Response response);
  Async<> write_response(Response response, bool streamed);
  Async<> write_pieces(Fault& fault);

  std::shared_ptr<Site> site_;
  std::string peer_;
  Phase phase_ = Phase::idle;
  /// Counts requests, so that a late call on an earlier one's Responder does nothing.
  std::uint64_t serial_ = 0;
  /// Calls that other threads have queued for the loop. Later ones must not overtake them.
  std::atomic<int> queued_calls_ = 0;
  std::list<Piece> pieces_;
  std::function<void()> aborted_;
  std::size_t body_bytes_ = 0;
  bool counted_ = false;
  bool too_slow_ = false;
  bool keep_alive_ = true;
  bool http_1_0_ = false;
  bool head_only_ = false;
};

}  // namespace rota::http
