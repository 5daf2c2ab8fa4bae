#include "scheduler/server/serve.hpp"

#include <pthread.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <optional>

#include "common/log.hpp"
#include "scheduler/alerts/dispatcher.hpp"
#include "scheduler/api/api.hpp"
#include "scheduler/core/zone.hpp"
#include "scheduler/runtime/forwarder.hpp"
#include "scheduler/server/executor_endpoints.hpp"
#include "scheduler/server/group_tokens.hpp"
#include "scheduler/store/postgres_probe.hpp"
#include "scheduler/xxl_job/adapter.hpp"

namespace rota {
namespace {

constexpr std::size_t worker_threads = 4;
constexpr Duration shutdown_grace = 2s;

/// Blocks the signals that serve() waits for, in this thread and in all that it starts.
sigset_t block_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // A closed socket or a file at its size limit is an error to handle, not a reason to die.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  return signals;
}

// Each executor keeps two connections, and the usual soft limit is 1,024.
void allow_many_connections() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

/// Returns false if a signal says to stop first.
bool wait_for_postgres(const std::string& url, const sigset_t& signals) {
  std::string told;
  while (const std::optional<std::string> outage = store::postgres_outage(url)) {
    if (std::exchange(told, *outage) != *outage) log::error("waiting to start: {}", *outage);
    const timespec pause{.tv_nsec = 500'000'000};
    const int received = sigtimedwait(&signals, nullptr, &pause);
    if (received == SIGINT || received == SIGTERM) return false;
  }
  return true;
}

/// The listener's URL, with this host's name in place of an address that means "all".
std::string reachable_url(std::string url) {
  for (const std::string_view any : {"//0.0.0.0:", "//[::]:"}) {
    const std::size_t at = url.find(any);
    if (at != std::string::npos) url.replace(at + 2, any.size() - 3, host_name());
  }
  return url;
}

/// The parts of a scheduler, in the order in which they need each other.
class Node {
 public:
  explicit Node(ServeOptions options) : options_(std::move(options)) {}

  ~Node() {
    alerts_.stop();
    xxl_job_.wind_down();
    engine_.stop();
    if (server_) forwarder_.let_followers_leave();
    if (server_) server_->shut_down(shutdown_grace);
    workers_.stop();
    loop_.stop();
  }

  /// Returns the listener's URL.
  std::string start() {
    server_.emplace(
        loop_,
        http::ServerOptions{
            .listen = options_.listen,
            .tls_certificate = options_.tls_certificate,
            .tls_key = options_.tls_key,
            .body_limit = [this](const http::Request& head) { return body_limit(head); },
            .idle_timeout = options_.idle_timeout},
        [this](http::Request request, http::Responder responder) {
          route(std::move(request), std::move(responder));
        });
    std::string url = server_->url();
    if (options_.public_url.empty()) options_.public_url = reachable_url(url);
    if (options_.advertise_url.empty()) options_.advertise_url = reachable_url(url);
    configured_ = true;
    engine_.start(options_.advertise_url);
    return url;
  }

  void reload_certificate() {
    if (options_.tls_key.empty()) return log::info("there is no TLS certificate to reload");
    try {
      server_->reload_tls();
      log::info("reloaded the TLS certificate");
    } catch (const Error& error) {
      log::error("the old TLS certificate stays in use: {}", error.what());
    }
  }

  void reload_zones() {
    if (!Zone::reload()) return log::info("the time zones are unchanged");
    log::info("the time zones have changed, so the jobs are loaded again");
    engine_.reload();
  }

 private:
  std::size_t body_limit(const http::Request& head) const {
    if (ExecutorEndpoints::handles(head)) {
      return group_tokens_.body_limit(head, head.bearer_token(), max_report_bytes);
    }
    if (!xxl_job::Adapter::handles(head)) return api_.body_limit(head);
    const std::size_t limit = xxl_job::Adapter::body_limit(head);
    const auto token = xxl_job::Adapter::executor_token(head);
    return token ? group_tokens_.body_limit(head, *token, limit) : limit;
  }

  void route(http::Request request, http::Responder responder) {
    if (!configured_) throw not_leading_error();
    forwarder_.restore_client(request);
    if (engine_.leading() || request.path == "/healthz" || request.path == "/metrics") {
      return handle_here(std::move(request), std::move(responder));
    }
    if (request.path != "/readyz")
      return forwarder_.forward(std::move(request), std::move(responder));
    if (!forwarder_.ready())
      throw Error(Cause::unavailable, Phrase("no_leader", "no scheduler leads at the moment"));
    responder->send({.headers = {{"Content-Type", "text/plain"}}, .body = "ok\n"});
  }

  void handle_here(http::Request request, http::Responder responder) {
    if (ExecutorEndpoints::handles(request))
      return executors_.handle(std::move(request), responder);
    if (xxl_job::Adapter::handles(request)) return xxl_job_.handle(std::move(request), responder);
    api_.handle(std::move(request), std::move(responder));
  }

  ServeOptions options_;
  std::atomic<bool> configured_ = false;
  std::unique_ptr<store::Store> store_ = store::Store::open(options_.store);
  http::Loop loop_;
  Workers workers_{worker_threads};
  Engine engine_{*store_, options_.core};
  Services services_{options_, *store_, engine_, workers_, loop_};
  alerts::Dispatcher alerts_{services_};
  api::Api api_{services_, alerts_};
  GroupTokens group_tokens_{engine_};
  ExecutorEndpoints executors_{services_};
  xxl_job::Adapter xxl_job_{services_, [this](http::Request request, http::Responder responder) {
                              api_.handle(std::move(request), std::move(responder));
                            }};
  Forwarder forwarder_{services_, [this](http::Request request, http::Responder responder) {
                         handle_here(std::move(request), std::move(responder));
                       }};
  std::optional<http::Server> server_;
};

}  // namespace

void serve(ServeOptions options, const std::function<void(const std::string& url)>& ready,
           OnHangup on_hangup) {
  const sigset_t signals = block_signals();
  allow_many_connections();
  if (!options.store.database.empty() && !wait_for_postgres(options.store.database, signals)) {
    return log::info("stopping");
  }
  Node node(std::move(options));
  const std::string url = node.start();
  log::info("Rota {} is listening on {}", ROTA_VERSION, url);
  if (ready) ready(url);

  int received = 0;
  while (sigwait(&signals, &received) == 0 && received == SIGHUP && on_hangup == OnHangup::reload) {
    node.reload_certificate();
    node.reload_zones();
  }
  log::info("stopping");
}

}  // namespace rota
