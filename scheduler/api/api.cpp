#include "scheduler/api/api.hpp"

#include "common/phrases.hpp"
#include "scheduler/api/access/gate.hpp"
#include "scheduler/api/call.hpp"
#include "scheduler/api/dashboard.hpp"
#include "scheduler/api/metrics.hpp"
#include "scheduler/api/responses.hpp"
#include "scheduler/api/router.hpp"
#include "scheduler/api/routes/routes.hpp"

namespace rota::api {
namespace {

/// A body up to this size is read from anyone, and is parsed on the loop.
constexpr std::size_t small_body_bytes = 16 << 10;

http::Response plain_text(std::string text) {
  return {200, {{"Content-Type", "text/plain; charset=utf-8"}}, std::move(text)};
}

bool may_have_large_body(const http::Request& head) {
  const std::string_view length = head.header("Content-Length");
  return !head.header("Transfer-Encoding").empty() ||
         (!length.empty() && parse_integer(length, "Content-Length") > int{small_body_bytes});
}

}  // namespace

struct Api::State {
  Context context;
  Router router{all_routes()};
  Throttle doubtful_bodies{8, 1s};

  void serve(const Endpoint& route, http::Request request, http::Responder responder) {
    const auto call =
        std::make_shared<Call>(context, route, std::move(request), std::move(responder));
    const auto start = [&route, &call = *call] {
      call.admit();
      route.handle(call);
    };
    Credentials& credentials = context.credentials;
    if (!credentials.outdated() && call->request().body.size() <= small_body_bytes) {
      return call->run(start);
    }
    call->run([&] {
      call->work([&credentials, start] {
        credentials.update();
        start();
      });
    });
  }

  http::Response other_response(const http::Request& request) const {
    if (request.method == "GET") {
      if (request.path == "/healthz") return plain_text("ok\n");
      if (request.path == "/readyz") {
        const EngineStatus status = context.services.engine.status();
        return status.leading && status.storage_failure.empty()
                   ? plain_text("ok\n")
                   : http::problem_response(503, Phrase("not_ready", "not ready yet"));
      }
      if (auto file = dashboard_file(request)) return std::move(*file);
    }
    const std::string methods = router.methods_for(request);
    if (methods.empty()) {
      return http::problem_response(
          404, Phrase("path_not_found", "there is no such path; /api/v1/openapi.json lists them"));
    }
    http::Response response = http::problem_response(405, phrases::method_not_allowed(methods));
    response.headers.emplace_back("Allow", methods);
    return response;
  }
};

Api::Api(Services& services, alerts::Dispatcher& alerts) : state_(new State{{services, alerts}}) {}

Api::~Api() = default;

void Api::handle(http::Request request, http::Responder responder) {
  if (const Endpoint* route = state_->router.find(request)) {
    state_->serve(*route, std::move(request), std::move(responder));
  } else if (request.method == "GET" && request.path == "/metrics") {
    send_metrics(state_->context.services, responder);
  } else {
    responder->send(state_->other_response(request));
  }
}

std::size_t Api::body_limit(const http::Request& head) const {
  if (!may_have_large_body(head)) return small_body_bytes;
  const Endpoint* route = state_->router.find(head);
  if (route == nullptr) return small_body_bytes;
  Credentials& credentials = state_->context.credentials;
  try {
    admit(credentials, head, route->access);
  } catch (const Error&) {
    // A token may be newer than the copy. Then a few bodies are read, and checked afterwards.
    const bool in_doubt = credentials.outdated() || !state_->context.services.engine.leading();
    if (!in_doubt || presented_secret(head).empty()) throw;
    credentials.update_if_older_than(100ms);
    if (state_->doubtful_bodies.attempt("", read_clocks().steady) > 0ms) throw;
  }
  return route->max_body_bytes;
}

}  // namespace rota::api
