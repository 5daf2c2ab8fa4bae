#include "common/http/session.hpp"

#include <fmt/core.h>

#include "common/log.hpp"

namespace rota::http {
namespace {

/// The slowest transfer that is tolerated, after `body_timeout`.
constexpr std::size_t min_bytes_per_second = 65536;
/// Bodies up to this size are served even when large ones have used up the server's allowance.
constexpr std::size_t small_body_bytes = 16384;
/// How long a refused upload is read and dropped. Closing on it would reset the connection, and
/// the client might never see why.
constexpr Duration linger_time = 10s;

Response unexpected_failure() {
  return problem_response(500, "the server failed to answer; its log has the cause");
}

}  // namespace

class Session::Answer final : public Exchange {
 public:
  explicit Answer(Session& session)
      : session_(std::static_pointer_cast<Session>(session.shared_from_this())),
        loop_(session.site_->loop),
        serial_(session.serial_) {}

  ~Answer() override {
    if (!complete_) fail(unexpected_failure());
  }

  void send(Response response) override {
    complete_ = true;
    on_loop([response = std::move(response)](Session& session) mutable {
      if (session.phase_ == Phase::handling) session.respond(std::move(response));
    });
  }

  void begin_stream(Response head) override {
    on_loop([head = std::move(head)](Session& session) {
      if (session.phase_ == Phase::handling) session.begin_stream(head);
    });
  }

  void write(std::string piece, std::function<void()> written) override {
    on_loop([piece = std::move(piece), written = std::move(written)](Session& session) mutable {
      if (session.phase_ == Phase::streaming) session.write_piece(piece, std::move(written));
    });
  }

  void end_stream() override {
    complete_ = true;
    on_loop([](Session& session) {
      if (session.phase_ == Phase::streaming) session.end_stream();
    });
  }

  void on_abort(std::function<void()> aborted) override {
    // The client may have gone while the request was on its way to another thread.
    const auto keep = session_.lock();
    if (!keep && !complete_) return loop_.post(std::move(aborted));
    on_loop([aborted = std::move(aborted)](Session& session) mutable {
      if (session.phase_ != Phase::handling && session.phase_ != Phase::streaming) return;
      session.aborted_ = std::move(aborted);
      if (session.is_closed()) session.site_->loop.post(std::exchange(session.aborted_, {}));
    });
  }

  /// Answers with the problem, or cuts short a stream that has begun.
  void fail(Response problem) {
    complete_ = true;
    on_loop([problem = std::move(problem)](Session& session) mutable {
      if (session.phase_ == Phase::handling) return session.respond(std::move(problem));
      if (session.phase_ == Phase::streaming) session.abandon();
    });
  }

 private:
  template <class Action>
  void on_loop(Action action) {
    std::shared_ptr<Session> session = session_.lock();
    if (!session) return;
    if (loop_.is_current() && session->queued_calls_ == 0) {
      if (session->serial_ == serial_) action(*session);
      return;
    }
    ++session->queued_calls_;
    loop_.post([session = std::move(session), serial = serial_, act = std::move(action)]() mutable {
      --session->queued_calls_;
      if (session->serial_ == serial) act(*session);
    });
  }

  std::weak_ptr<Session> session_;
  Loop& loop_;
  std::uint64_t serial_;
  std::atomic<bool> complete_ = false;
};

Session::Session(std::shared_ptr<Site> site, std::string peer)
    : Connection(site->loop, site->tls), site_(std::move(site)), peer_(std::move(peer)) {}

void Session::serve(int descriptor, bool ipv6) {
  site_->sessions.insert(this);
  expire_after(site_->options.header_timeout);
  adopt(descriptor, ipv6);
}

void Session::abandon() {
  aborted_ = nullptr;
  close();
}

void Session::on_ready() {
  await_request();
  expire_after(site_->options.header_timeout);
}

void Session::await_request() {
  phase_ = Phase::idle;
  keep_alive_ = http_1_0_ = head_only_ = false;
  request_ = {};
  parser_.expect(request_);
  expire_after(site_->options.idle_timeout);
  on_input();
}

void Session::on_input() {
  if (phase_ == Phase::lingering) input().remove_prefix(input().size());
  if (phase_ <= Phase::body && !input().empty()) {
    try {
      parse();
    } catch (const Error& error) {
      refuse(problem_response(error));
    }
  }
  read();
}

void Session::parse() {
  Parser::Step step = parser_.feed(input());
  if (step == Parser::Step::head) {
    accept_head();
    step = parser_.feed(input());
  }
  if (step == Parser::Step::malformed) {
    throw Error(Cause::invalid, "the request is not valid HTTP: " + parser_.fault());
  }
  if (step == Parser::Step::head_too_large) {
    return refuse(problem_response(
        431, fmt::format("the URL and headers are over {} bytes", Parser::max_head_bytes)));
  }
  if (phase_ == Phase::body) account_for_body();
  if (step == Parser::Step::complete) return call_handler();
  if (phase_ == Phase::idle) {
    phase_ = Phase::head;
    expire_after(site_->options.header_timeout);
  } else if (phase_ == Phase::body) {
    const auto earned = std::chrono::seconds(body_bytes_ / min_bytes_per_second);
    expire_after(body_started_ + site_->options.body_timeout + earned - read_clocks().steady);
  }
}

void Session::accept_head() {
  phase_ = Phase::body;
  body_started_ = read_clocks().steady;
  keep_alive_ = parser_.keep_alive();
  http_1_0_ = parser_.is_http_1_0();
  head_only_ = request_.method == "HEAD";
  if (head_only_) request_.method = "GET";
  request_.peer = peer_;
  request_.secure = site_->tls != nullptr;
  request_.parse_target();

  const std::string_view coding = request_.header("Transfer-Encoding");
  if (!coding.empty() && !same_name(coding, "chunked")) {
    throw Error(Cause::invalid, "the only Transfer-Encoding that is supported is chunked");
  }
  const std::uint64_t length = parser_.content_length().value_or(0);
  if (length == 0 && coding.empty()) return;
  body_limit_ = site_->options.body_limit ? site_->options.body_limit(request_) : 1 << 20;
  check_body_size(length);
  if (!http_1_0_ && same_name(request_.header("Expect"), "100-continue")) {
    write("HTTP/1.1 100 Continue\r\n\r\n");
  }
}

void Session::check_body_size(std::uint64_t bytes) const {
  if (bytes <= body_limit_) return;
  throw Error(Cause::too_large,
              fmt::format("the body is over this request's limit of {} bytes", body_limit_));
}

void Session::account_for_body() {
  site_->body_bytes += request_.body.size() - body_bytes_;
  body_bytes_ = request_.body.size();
  check_body_size(body_bytes_);
  if (body_bytes_ > small_body_bytes &&
      site_->body_bytes > site_->options.max_body_bytes_in_flight) {
    throw Error(Cause::overloaded, "too many large requests are in progress; try again shortly");
  }
}

void Session::call_handler() {
  phase_ = Phase::handling;
  counted_ = true;
  ++site_->unanswered;
  never_expire();
  const auto answer = std::make_shared<Answer>(*this);
  try {
    site_->handler(std::move(request_), answer);
  } catch (const Error& error) {
    answer->fail(problem_response(error));
  } catch (const std::exception& error) {
    log::error("a request from {} failed: {}", peer_, error.what());
    answer->fail(unexpected_failure());
  }
}

void Session::refuse(Response problem) {
  keep_alive_ = false;
  std::string().swap(request_.body);
  respond(std::move(problem));
}

std::string Session::response_head(const Response& response, std::string_view framing) {
  if (site_->shutting_down) keep_alive_ = false;
  std::string head;
  head.reserve(256 + std::min<std::size_t>(response.body.size(), 32768));
  head.append("HTTP/1.1 ").append(std::to_string(response.status)).append(" ");
  head.append(reason_phrase(response.status)).append("\r\n");
  append_headers(head, response.headers);
  if (!keep_alive_) head.append("Connection: close\r\n");
  if (keep_alive_ && http_1_0_) head.append("Connection: keep-alive\r\n");
  head.append(framing).append("\r\n");
  return head;
}

void Session::respond(Response response) {
  phase_ = Phase::finishing;
  const bool bodiless = response.status == 204 || response.status == 304;
  std::string head = response_head(
      response, bodiless ? "" : fmt::format("Content-Length: {}\r\n", response.body.size()));
  if (bodiless || head_only_) response.body.clear();
  allow_time_for(response.body.size());
  write_message(std::move(head), std::move(response.body));
  aborted_ = nullptr;
}

void Session::begin_stream(const Response& head) {
  phase_ = Phase::streaming;
  if (http_1_0_ || head_only_) keep_alive_ = false;
  write(response_head(head, http_1_0_ ? "" : "Transfer-Encoding: chunked\r\n"));
}

void Session::write_piece(const std::string& piece, std::function<void()> written) {
  if (head_only_) return;
  allow_time_for(piece.size());
  const bool bare = http_1_0_ || piece.empty();  // An empty chunk would end the stream.
  write(bare ? piece : fmt::format("{:x}\r\n{}\r\n", piece.size(), piece), std::move(written));
}

void Session::end_stream() {
  phase_ = Phase::finishing;
  allow_time_for(0);
  write(http_1_0_ || head_only_ ? "" : "0\r\n\r\n");
  aborted_ = nullptr;
}

void Session::allow_time_for(std::size_t bytes) {
  expire_after(site_->options.body_timeout + std::chrono::seconds(bytes / min_bytes_per_second));
}

void Session::on_drained() {
  if (phase_ == Phase::streaming) return head_only_ ? close() : never_expire();
  if (phase_ != Phase::finishing) return;
  release_request();
  ++serial_;
  if (client_done_) return close();
  if (keep_alive_) return await_request();
  phase_ = Phase::lingering;
  shut_down_writing();
  expire_after(linger_time);
  on_input();
}

void Session::release_request() {
  site_->body_bytes -= std::exchange(body_bytes_, 0);
  if (std::exchange(counted_, false)) --site_->unanswered;
}

void Session::on_end(const std::string& failure) {
  // A client that has only closed its sending side still gets a response that is on its way.
  client_done_ = true;
  if (phase_ != Phase::finishing || !failure.empty()) close();
}

void Session::on_deadline() {
  if (phase_ != Phase::head && phase_ != Phase::body) return close();
  refuse(problem_response(408, phase_ == Phase::head ? "the request's headers came too slowly"
                                                     : "the request's body came too slowly"));
}

void Session::on_closed() {
  site_->sessions.erase(this);
  release_request();
  if (const auto aborted = std::exchange(aborted_, {})) aborted();
}

}  // namespace rota::http
