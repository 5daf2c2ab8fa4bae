#include "common/http/server.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <charconv>
#include <future>
#include <thread>

#include "common/http/inbound.hpp"
#include "common/log.hpp"

namespace rota::http {
namespace {

Tcp::endpoint listen_endpoint(Loop& loop, const std::string& listen) {
  const std::size_t colon = listen.rfind(':');
  const char* const end = listen.data() + listen.size();
  std::uint16_t port = 0;
  const auto parsed = std::from_chars(listen.data() + (colon + 1), end, port);
  if (colon == std::string::npos || parsed.ec != std::errc() || parsed.ptr != end ||
      listen.find('/') != std::string::npos) {
    throw Error(Cause::invalid,
                fmt::format("cannot listen on \"{}\": write HOST:PORT, such as 127.0.0.1:8080, "
                            "with a port up to 65535",
                            listen));
  }
  std::string host = colon == 0 ? "0.0.0.0" : listen.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const auto found =
      Tcp::resolver(loop.context()).resolve(host, std::to_string(port), Tcp::resolver::passive);
  // `localhost` often lists ::1 first, but most clients try 127.0.0.1.
  for (const auto& entry : found) {
    if (entry.endpoint().address().is_v4()) return entry.endpoint();
  }
  return found.begin()->endpoint();
}

}  // namespace

struct Server::State : std::enable_shared_from_this<State> {
  explicit State(std::shared_ptr<Site> shared)
      : site(std::move(shared)), acceptor(site->loop.context()) {}

  void listen() {
    try {
      address = listen_endpoint(site->loop, site->options.listen);
      acceptor.assign(address.protocol(),
                      ::socket(address.protocol().family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
      acceptor.set_option(Tcp::acceptor::reuse_address(true));
      acceptor.non_blocking(true);
      acceptor.bind(address);
      acceptor.listen();
      address = acceptor.local_endpoint();
    } catch (const boost::system::system_error& error) {
      throw Error(Cause::unavailable, fmt::format("cannot listen on {}: {}", site->options.listen,
                                                  error.code().message()));
    }
  }

  void accept_waiting() {
    if (!acceptor.is_open()) return;
    for (int turn = 0; turn < 64; ++turn) {
      if (site->connections.size() >= site->options.max_connections) {
        return pause(fmt::format("{} are open, which is the limit", site->connections.size()));
      }
      Tcp::endpoint peer;
      auto size = static_cast<socklen_t>(peer.capacity());
      const int descriptor = ::accept4(acceptor.native_handle(), peer.data(), &size, SOCK_CLOEXEC);
      if (descriptor < 0 && (errno == EAGAIN || errno == ECONNABORTED)) break;
      if (descriptor < 0) return pause(std::generic_category().message(errno));
      std::make_shared<Inbound>(site, peer, descriptor)->start();
    }
    acceptor.async_wait(Tcp::acceptor::wait_read,
                        [self = shared_from_this()](const auto&) { self->accept_waiting(); });
  }

  /// New clients wait in the kernel's queue until there is room again.
  void pause(const std::string& why) {
    if (const Tick now = read_clocks().steady; now >= next_warning) {
      log::warning("new connections have to wait: {}", why);
      next_warning = now + 1min;
    }
    site->loop.after(50ms, [self = shared_from_this()] { self->accept_waiting(); });
  }

  void stop_accepting() {
    site->shutting_down = true;
    boost::system::error_code ignored;
    acceptor.close(ignored);
  }

  /// Runs `work` where it cannot race with the connections, and waits for it.
  void exclusively(const std::function<void()>& work) const {
    Loop& loop = site->loop;
    if (loop.is_current()) return work();
    const auto task = std::make_shared<std::packaged_task<void()>>(work);
    const std::future<void> done = task->get_future();
    loop.post([task] { (*task)(); });
    while (!loop.stopped() && done.wait_for(10ms) != std::future_status::ready) {
    }
    if (done.wait_for(0ms) != std::future_status::ready) work();
  }

  std::shared_ptr<Site> site;
  Tcp::acceptor acceptor;
  Tcp::endpoint address;
  Tick next_warning;
};

Server::Server(Loop& loop, ServerOptions options, Handler handler) {
  if (options.tls_certificate.empty() != options.tls_key.empty()) {
    throw Error(Cause::invalid, "TLS needs both a certificate file and a key file");
  }
  std::shared_ptr<Site> site(new Site{loop, std::move(options), std::move(handler)});
  if (!site->options.tls_key.empty()) {
    site->tls = server_tls(site->options.tls_certificate, site->options.tls_key);
  }
  state_ = std::make_shared<State>(std::move(site));
  state_->listen();
  loop.post([state = state_] { state->accept_waiting(); });
}

Server::~Server() {
  state_->exclusively([this] {
    state_->stop_accepting();
    const auto& connections = state_->site->connections;
    while (!connections.empty()) (*connections.begin())->abandon();
  });
}

std::string Server::url() const {
  const std::string host = state_->address.address().to_string();
  return fmt::format("{}://{}:{}", state_->site->tls ? "https" : "http",
                     state_->address.address().is_v6() ? "[" + host + "]" : host,
                     state_->address.port());
}

void Server::shut_down(Duration grace) {
  state_->exclusively([this] { state_->stop_accepting(); });
  const Site& site = *state_->site;
  const Tick deadline = read_clocks().steady + grace;
  while (site.unanswered > 0 && !site.loop.stopped() && !site.loop.is_current() &&
         read_clocks().steady < deadline) {
    std::this_thread::sleep_for(2ms);
  }
}

}  // namespace rota::http
