#pragma once

#include <atomic>
#include <list>

#include "common/http/connection.hpp"
#include "common/http/server.hpp"

// The connections that a server has accepted. Private to it, and confined to the loop's thread.

namespace rota::http {

class Inbound;

/// What the connections of one server share.
struct Site {
  Loop& loop;
  ServerOptions options;
  Handler handler;
  Tcp::acceptor acceptor{loop.context()};
  Tcp::endpoint address;
  std::optional<asio::ssl::context> tls;
  /// The one whose client has been quiet for longest comes first.
  std::list<Inbound*> connections;
  std::size_t body_bytes = 0;
  std::size_t unread_bytes = 0;
  /// Requests whose response has not been written in full.
  std::atomic<std::size_t> unanswered = 0;
};

void serve_connection(std::shared_ptr<Site> site, Socket socket, std::string peer);
/// Spares those that wait for the server, such as a held heartbeat. Returns whether it found one.
bool close_quietest(Site& site);
/// Closes them without telling the handler, which may be gone.
void abandon_connections(Site& site);

}  // namespace rota::http
