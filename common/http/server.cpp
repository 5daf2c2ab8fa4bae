#include "common/http/server.hpp"

#include <fmt/ostream.h>
#include <sys/resource.h>

#include <boost/asio/detached.hpp>
#include <future>
#include <thread>

#include "common/http/inbound.hpp"
#include "common/log.hpp"

namespace rota::http {
namespace {

/// The rest of the program needs descriptors too: a few for its files and its database, and one for
/// each request that it passes on.
std::size_t affordable_connections() {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  return (files.rlim_cur - std::min<rlim_t>(files.rlim_cur / 2, 128)) / 2;
}

std::string address_text(const asio::ip::address& address) {
  const bool mapped = address.is_v6() && address.to_v6().is_v4_mapped();
  return mapped ? make_address_v4(asio::ip::v4_mapped, address.to_v6()).to_string()
                : address.to_string();
}

Tcp::endpoint listen_endpoint(Loop& loop, const std::string& listen) {
  const auto given = boost::urls::parse_authority(listen);
  if (!given || given->has_userinfo() || !has_valid_port(*given)) {
    throw Error(Cause::invalid,
                fmt::format("cannot listen on \"{}\": write HOST:PORT, such as 127.0.0.1:8080, "
                            "with a port up to 65535",
                            listen));
  }
  const std::string host = given->encoded_host().empty() ? "0.0.0.0" : given->host_address();
  const auto found = Tcp::resolver(loop.context())
                         .resolve(host, std::string(given->port()), Tcp::resolver::passive);
  // `localhost` often lists ::1 first, but most clients try 127.0.0.1.
  for (const auto& entry : found) {
    if (entry.endpoint().address().is_v4()) return entry.endpoint();
  }
  return found.begin()->endpoint();
}

Async<> accept_all(std::shared_ptr<Site> site) {
  for (Tick next_warning; site->acceptor.is_open();) {
    Socket socket(site->loop.context());
    Tcp::endpoint peer;
    Fault fault = make_error_code(boost::system::errc::too_many_files_open);
    if (site->connections.size() <= site->options.max_connections || close_quietest(*site)) {
      co_await site->acceptor.async_accept(socket, peer, into(fault));
    }
    if (!site->acceptor.is_open()) break;
    if (!fault) {
      serve_connection(site, std::move(socket), address_text(peer.address()));
      continue;
    }
    // New clients wait in the kernel's queue until there is room again.
    if (const Tick now = read_clocks().steady; now >= next_warning) {
      log::warning("new connections have to wait, as {} are open: {}", site->connections.size(),
                   fault.message());
      next_warning = now + 1min;
    }
    Timer pause(site->loop.context(), 50ms);
    co_await pause.async_wait(or_throw);
  }
}

/// Runs `work` where it cannot race with the connections, and waits for it.
void exclusively(Loop& loop, const std::function<void()>& work) {
  if (loop.is_current()) return work();
  const auto task = std::make_shared<std::packaged_task<void()>>(work);
  const std::future<void> done = task->get_future();
  loop.post([task] { (*task)(); });
  while (!loop.stopped() && done.wait_for(10ms) != std::future_status::ready) {
  }
  if (done.wait_for(0ms) != std::future_status::ready) work();
}

}  // namespace

struct Server::State : Site {};

Server::Server(Loop& loop, ServerOptions options, Handler handler)
    : state_(new State{{loop, std::move(options), std::move(handler)}}) {
  ServerOptions& given = state_->options;
  given.max_connections = std::min(given.max_connections, affordable_connections());
  if (given.tls_certificate.empty() != given.tls_key.empty()) {
    throw Error(Cause::invalid, "TLS needs both a certificate file and a key file");
  }
  if (!given.tls_key.empty()) state_->tls = server_tls(given.tls_certificate, given.tls_key);
  try {
    state_->acceptor = Tcp::acceptor(loop.context(), listen_endpoint(loop, given.listen));
    state_->address = state_->acceptor.local_endpoint();
  } catch (const Thrown& error) {
    throw Error(Cause::unavailable,
                fmt::format("cannot listen on {}: {}", given.listen, error.code().message()));
  }
  asio::co_spawn(loop.context().get_executor(), accept_all(state_), asio::detached);
}

Server::~Server() {
  exclusively(state_->loop, [this] {
    state_->acceptor.close();
    abandon_connections(*state_);
  });
}

std::string Server::url() const {
  return fmt::format("{}://{}", state_->tls ? "https" : "http", fmt::streamed(state_->address));
}

void Server::reload_tls() {
  auto tls = server_tls(state_->options.tls_certificate, state_->options.tls_key);
  // OpenSSL keeps the old context for as long as a connection uses it.
  exclusively(state_->loop, [&] { state_->tls = std::move(tls); });
}

void Server::shut_down(Duration grace) {
  Loop& loop = state_->loop;
  exclusively(loop, [this] { state_->acceptor.close(); });
  const Tick deadline = read_clocks().steady + grace;
  while (state_->unanswered > 0 && !loop.stopped() && !loop.is_current() &&
         read_clocks().steady < deadline) {
    std::this_thread::sleep_for(2ms);
  }
}

}  // namespace rota::http
