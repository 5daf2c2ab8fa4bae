#include "executor/link.hpp"

#include <fmt/core.h>

#include "common/log.hpp"

namespace rota::executor {
namespace {

/// JSON spells a control character in six bytes, and other starts may come with the largest.
constexpr std::size_t max_orders_bytes = 8 * max_inputs_bytes;

}  // namespace

Link::Link(http::Loop& loop, const Options& options)
    : authorization_("Bearer " + options.token),
      complaints_(options.schedulers.size()),
      last_failure_or_success_(read_clocks().steady) {
  for (const std::string& url : options.schedulers) {
    clients_.push_back(std::make_unique<http::Client>(
        loop, url,
        http::ClientOptions{.ca_file = options.ca_file,
                            .connect_timeout = options.schedulers.size() > 1 ? 1500ms : 3s,
                            .max_response_bytes = max_orders_bytes,
                            .use_proxy = true}));
  }
}

http::Request Link::request_for(std::string_view path, std::string body) const {
  return {.method = "POST",
          .target = std::string(path),
          .headers = {{"Authorization", authorization_}, {"Content-Type", "application/json"}},
          .body = std::move(body)};
}

http::Client::Cancel Link::post(std::string_view path, std::string body, Duration timeout,
                                std::function<void(http::Reply)> done) {
  return clients_[current_]->send({request_for(path, std::move(body)), timeout}, std::move(done));
}

void Link::post_and_listen(std::string_view path, std::string body, Duration timeout,
                           std::function<void()> on_piece, std::function<void(http::Reply)> done) {
  const auto answer = std::make_shared<std::string>();
  http::OutgoingRequest call{request_for(path, std::move(body)), timeout};
  call.on_piece = [answer, on_piece = std::move(on_piece)](std::string piece, const auto& more) {
    answer->empty() ? answer->swap(piece) : void(answer->append(piece));
    on_piece();
    more();
  };
  clients_[current_]->send(std::move(call), [answer, done = std::move(done)](http::Reply reply) {
    reply.response.body = std::move(answer->append(reply.response.body));
    done(std::move(reply));
  });
}

// It grows when every URL has timed out, since a line may be slow both ways.
Duration Link::heartbeat_timeout() const {
  return (url_count() > 1 ? 2500ms : 5000ms) * (1 + std::min<int>(timeouts_ / url_count(), 3));
}

void Link::succeeded() {
  if (!std::exchange(connected_, true)) log::info("connected to {}", url());
  complaints_[current_].problem.clear();
  failures_ = timeouts_ = 0;
  last_failure_or_success_ = read_clocks().steady;
}

Duration Link::failed(const std::string& problem) {
  const Tick now = read_clocks().steady;
  if (now - std::exchange(last_failure_or_success_, now) >= heartbeat_timeout()) ++timeouts_;
  Complaint& last = complaints_[current_];
  if (problem != last.problem || now - last.at >= 1min) {
    log::warning("{}: {}; trying again", url(), problem);
    last = {problem, now};
  }
  connected_ = false;
  current_ = (current_ + 1) % url_count();
  // The first failure may be no more than a connection that a proxy had closed.
  return ++failures_ > 1 && failures_ % url_count() == 0 ? retry_pause() : 0ms;
}

Duration Link::retry_pause() { return Duration(std::uniform_int_distribution(100, 250)(random_)); }

bool is_from_scheduler(const http::Response& refusal) {
  return refusal.header("Content-Type").starts_with("application/problem+json");
}

std::string describe_failure(const http::Reply& reply) {
  if (!reply.answered()) return "cannot reach the scheduler: " + reply.failure;
  const http::Response& response = reply.response;
  if (const std::string_view location = response.header("Location"); !location.empty()) {
    return fmt::format("it redirects to {}; check --scheduler", location);
  }
  const bool from_rota = is_from_scheduler(response);
  if (response.status == 404 || response.status == 405 || (!from_rota && response.status < 404)) {
    return fmt::format("it answers HTTP {}, and not as a Rota scheduler would; check --scheduler",
                       response.status);
  }
  return from_rota ? http::response_error(response).what()
                   : fmt::format("it answers HTTP {}", response.status);
}

}  // namespace rota::executor
