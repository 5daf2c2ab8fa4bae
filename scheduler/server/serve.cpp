#include "scheduler/server/serve.hpp"

#include <pthread.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <optional>

#include "common/log.hpp"
#include "scheduler/alerts/dispatcher.hpp"
#include "scheduler/api/api.hpp"
#include "scheduler/runtime/forwarder.hpp"
#include "scheduler/server/executor_endpoints.hpp"
#include "scheduler/server/group_tokens.hpp"
#include "scheduler/xxl_job/adapter.hpp"

namespace rota {
namespace {

constexpr std::size_t worker_threads = 4;
constexpr Duration shutdown_grace = 2s;

/// Blocks the signals that stop the process, in this thread and in all that it starts.
sigset_t block_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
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
    if (ExecutorEndpoints::handles(request)) return executors_.handle(request, responder);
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
  ExecutorEndpoints executors_{engine_};
  xxl_job::Adapter xxl_job_{services_, [this](http::Request request, http::Responder responder) {
                              api_.handle(std::move(request), std::move(responder));
                            }};
  Forwarder forwarder_{services_, [this](http::Request request, http::Responder responder) {
                         handle_here(std::move(request), std::move(responder));
                       }};
  std::optional<http::Server> server_;
};

}  // namespace

void serve(ServeOptions options, const std::function<void(const std::string& url)>& ready) {
  const sigset_t stop_signals = block_stop_signals();
  allow_many_connections();
  Node node(std::move(options));
  const std::string url = node.start();
  log::info("Rota {} is listening on {}", ROTA_VERSION, url);
  if (ready) ready(url);

  int received = 0;
  sigwait(&stop_signals, &received);
  log::info("stopping");
}

}  // namespace rota
