#include "common/http/inbound.hpp"

#include <fmt/chrono.h>

#include <boost/beast/http/chunk_encode.hpp>
#include <boost/beast/http/read.hpp>

#include "common/log.hpp"

namespace rota::http {
namespace {

/// Bodies up to this size are served even when large ones have used up the server's allowance.
constexpr std::size_t small_body_bytes = 16384;
/// How long a refused upload is read and dropped. Closing on it would reset the connection, and
/// the client might never see why.
constexpr Duration discard_time = 10s;

/// The slowest transfer that is tolerated is 64 KiB a second.
Duration time_for_body(const ServerOptions& options, std::size_t bytes) {
  return options.body_timeout + std::chrono::seconds(bytes / 65536);
}

void check_body_size(std::uint64_t bytes, std::size_t limit) {
  if (bytes <= limit) return;
  throw Error(
      Cause::too_large,
      Phrase("body_too_large", "the body is over this request's limit of {limit} bytes", limit));
}

Response unexpected_failure() {
  return problem_response(
      500, Phrase("internal_error", "the server failed to answer; its log has the cause"));
}

const std::string& current_date() {
  thread_local std::time_t second = 0;
  thread_local std::string date;
  if (const std::time_t now = std::time(nullptr); std::exchange(second, now) != now) {
    date = fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(now));
  }
  return date;
}

std::string address_text(const asio::ip::address& address) {
  const bool mapped = address.is_v6() && address.to_v6().is_v4_mapped();
  return mapped ? make_address_v4(asio::ip::v4_mapped, address.to_v6()).to_string()
                : address.to_string();
}

}  // namespace

class Inbound::Answer final : public Exchange {
 public:
  explicit Answer(Inbound& inbound)
      : inbound_(std::static_pointer_cast<Inbound>(inbound.shared_from_this())),
        loop_(inbound.site_->loop),
        serial_(inbound.serial_) {}

  ~Answer() override {
    if (!complete_) fail(unexpected_failure());
  }

  void send(Response response) override {
    complete_ = true;
    on_loop([response = std::move(response)](Inbound& inbound) mutable {
      if (inbound.phase_ == Phase::handling) inbound.respond(std::move(response));
    });
  }

  void begin_stream(Response head) override {
    on_loop([head = std::move(head)](Inbound& inbound) mutable {
      if (inbound.phase_ != Phase::handling) return;
      inbound.phase_ = Phase::streaming;
      inbound.spawn(inbound.write_response(std::move(head), true));
    });
  }

  void write(std::string bytes, std::function<void()> written) override {
    on_loop([piece = Piece{std::move(bytes), std::move(written)}](Inbound& inbound) mutable {
      if (inbound.phase_ != Phase::streaming || inbound.is_closed()) return;
      inbound.pieces_.push_back(std::move(piece));
      inbound.wake();
    });
  }

  void end_stream() override {
    complete_ = true;
    on_loop([](Inbound& inbound) {
      if (inbound.phase_ != Phase::streaming) return;
      inbound.phase_ = Phase::finishing;
      inbound.aborted_ = nullptr;
      inbound.wake();
    });
  }

  void on_abort(std::function<void()> aborted) override {
    // The client may have gone while the request was on its way to another thread.
    const auto keep = inbound_.lock();
    if (!keep && !complete_) return loop_.post(std::move(aborted));
    on_loop([aborted = std::move(aborted)](Inbound& inbound) mutable {
      if (inbound.phase_ != Phase::handling && inbound.phase_ != Phase::streaming) return;
      if (inbound.is_closed()) return inbound.site_->loop.post(std::move(aborted));
      inbound.aborted_ = std::move(aborted);
    });
  }

  /// Answers with the problem, or cuts short a stream that has begun.
  void fail(Response problem) {
    complete_ = true;
    on_loop([problem = std::move(problem)](Inbound& inbound) mutable {
      if (inbound.phase_ == Phase::handling) return inbound.respond(std::move(problem));
      if (inbound.phase_ == Phase::streaming) inbound.abandon();
    });
  }

 private:
  template <class Action>
  void on_loop(Action action) {
    std::shared_ptr<Inbound> inbound = inbound_.lock();
    if (!inbound) return;
    if (loop_.is_current() && inbound->queued_calls_ == 0) {
      if (inbound->serial_ == serial_) action(*inbound);
      return;
    }
    ++inbound->queued_calls_;
    loop_.post([inbound = std::move(inbound), serial = serial_, act = std::move(action)]() mutable {
      --inbound->queued_calls_;
      if (inbound->serial_ == serial) act(*inbound);
    });
  }

  std::weak_ptr<Inbound> inbound_;
  Loop& loop_;
  std::uint64_t serial_;
  std::atomic<bool> complete_ = false;
};

Inbound::Inbound(std::shared_ptr<Site> site, const Tcp::endpoint& peer, int descriptor)
    : Connection(site->loop), site_(std::move(site)), peer_(address_text(peer.address())) {
  socket_.assign(peer.protocol(), descriptor);
  Fault ignored;
  socket_.set_option(Tcp::no_delay(true), ignored);
}

void Inbound::start() {
  site_->connections.insert(this);
  expire_after(site_->options.header_timeout);
  spawn(serve());
}

void Inbound::abandon() {
  aborted_ = nullptr;
  close();
}

void Inbound::spawn(Async<> work) {
  asio::co_spawn(get_executor(), std::move(work),
                 [self = shared_from_this()](const std::exception_ptr& failure) {
                   if (!failure) return;
                   self->close();
                   std::rethrow_exception(failure);  // The loop logs it.
                 });
}

Async<> Inbound::serve() {
  Fault fault;
  if (site_->tls) {
    tls_.emplace(socket_, *site_->tls);
    co_await tls_->async_handshake(asio::ssl::stream_base::server, into(fault));
  }
  while (!fault && !is_closed()) {
    if (input_.size() == 0) {
      input_.commit(co_await async_read_some(input_.prepare(input_.capacity()), into(fault)));
    }
    // A client that has only closed its sending side still gets a response that is on its way.
    if (fault && (phase_ != Phase::finishing || !is_end_of_input(fault))) break;
    while (phase_ != Phase::idle && !is_closed()) co_await wait();
    if (!keep_alive_) input_.clear();
    if (input_.size() > 0 && !is_closed()) co_await take_request();
  }
  close();
}

Async<> Inbound::take_request() {
  phase_ = Phase::reading;
  http_1_0_ = head_only_ = false;
  expire_after(site_->options.header_timeout);
  Parser<Request> parser;
  Fault fault;
  const std::size_t head_bytes =
      co_await beast::http::async_read_header(stream(), input_, parser, into(fault));
  // Beast's own limit counts only the lines that it has yet to parse.
  if (head_bytes > max_head_bytes) fault = beast::http::error::header_limit;
  if (fault) co_return give_up_reading(fault);

  Request& request = parser.message;
  keep_alive_ = parser.keep_alive();
  http_1_0_ = parser.version == 10;
  head_only_ = request.method == "HEAD";
  if (head_only_) request.method = "GET";
  request.peer = peer_;
  request.secure = tls_.has_value();
  try {
    const std::size_t limit = admit(request, parser.content_length().value_or(0), parser.chunked());
    if (!parser.is_done() && !http_1_0_ && same_name(request.header("Expect"), "100-continue")) {
      static constexpr std::string_view go_on = "HTTP/1.1 100 Continue\r\n\r\n";
      co_await asio::async_write(stream(), asio::buffer(go_on), into(fault));
    }
    const Tick started = read_clocks().steady;
    while (!fault && !parser.is_done()) {
      expire_after(started + time_for_body(site_->options, body_bytes_) - read_clocks().steady);
      if (!parse_buffered(parser, fault)) {
        co_await beast::http::async_read_some(stream(), input_, parser, into(fault));
      }
      account_for_body(request.body.size(), limit);
    }
  } catch (const Error& error) {
    co_return refuse(problem_response(error));
  }
  if (fault || is_closed()) co_return give_up_reading(fault);
  call_handler(std::move(request));
}

/// Judges a request by its head, and returns the most bytes that its body may have.
std::size_t Inbound::admit(Request& head, std::uint64_t length, bool chunked) const {
  head.parse_target();
  const std::string_view coding = head.header("Transfer-Encoding");
  if (!coding.empty() && !same_name(coding, "chunked")) {
    throw Error(Cause::invalid, Phrase("unsupported_transfer_encoding",
                                       "the only Transfer-Encoding that is supported is chunked"));
  }
  if (length == 0 && !chunked) return 0;
  const std::size_t limit = site_->options.body_limit ? site_->options.body_limit(head) : 1 << 20;
  check_body_size(length, limit);
  return limit;
}

void Inbound::account_for_body(std::size_t bytes, std::size_t limit) {
  site_->body_bytes += bytes - std::exchange(body_bytes_, bytes);
  check_body_size(bytes, limit);
  if (bytes <= small_body_bytes) return;
  expect_large_input();
  if (site_->body_bytes > site_->options.max_body_bytes_in_flight) {
    throw Error(Cause::overloaded,
                Phrase("too_many_large_requests",
                       "too many large requests are in progress; try again shortly"));
  }
}

void Inbound::give_up_reading(const Fault& fault) {
  const Fault too_large = beast::http::error::header_limit;
  if (too_slow_) {
    refuse(problem_response(408, Phrase("request_too_slow", "the request came too slowly")));
  } else if (fault == too_large) {
    refuse(problem_response(
        431,
        Phrase("headers_too_large", "the URL and headers are over {limit} bytes", max_head_bytes)));
  } else if (fault.category() == too_large.category() && !is_end_of_input(fault)) {
    refuse(problem_response(
        400, Phrase("malformed_http", "the request is not valid HTTP: {reason}", fault.message())));
  } else {
    close();
  }
}

void Inbound::call_handler(Request request) {
  phase_ = Phase::handling;
  counted_ = true;
  ++site_->unanswered;
  never_expire();
  const auto answer = std::make_shared<Answer>(*this);
  try {
    site_->handler(std::move(request), answer);
  } catch (const Error& error) {
    answer->fail(problem_response(error));
  } catch (const std::exception& error) {
    log::error("a request from {} failed: {}", peer_, error.what());
    answer->fail(unexpected_failure());
  }
}

void Inbound::release_request() {
  site_->body_bytes -= std::exchange(body_bytes_, 0);
  if (std::exchange(counted_, false)) --site_->unanswered;
}

void Inbound::refuse(Response problem) {
  keep_alive_ = false;
  respond(std::move(problem));
}

void Inbound::respond(Response response) {
  phase_ = Phase::finishing;
  spawn(write_response(std::move(response), false));
  aborted_ = nullptr;
}

/// The pieces follow if `streamed`.
Async<> Inbound::write_response(Response response, bool streamed) {
  if (site_->shutting_down || (streamed && (http_1_0_ || head_only_))) keep_alive_ = false;
  const bool bodiless = response.status == 204 || response.status == 304;
  std::string head;
  head.reserve(512);
  head.append("HTTP/1.1 ").append(std::to_string(response.status)).append(" ");
  head.append(reason_phrase(response.status)).append("\r\nDate: ").append(current_date()) += "\r\n";
  append_headers(head, response.headers);
  if (!keep_alive_) head += "Connection: close\r\n";
  if (keep_alive_ && http_1_0_) head += "Connection: keep-alive\r\n";
  if (streamed && !http_1_0_) head += "Transfer-Encoding: chunked\r\n";
  if (!streamed && !bodiless) head += fmt::format("Content-Length: {}\r\n", response.body.size());
  if (streamed || bodiless || head_only_) response.body.clear();

  expire_after(time_for_body(site_->options, response.body.size()));
  const std::array buffers{asio::buffer(head += "\r\n"), asio::buffer(response.body)};
  Fault fault;
  co_await asio::async_write(stream(), buffers, into(fault));
  if (streamed && !head_only_ && !fault) co_await write_pieces(fault);
  if (fault || (streamed && head_only_) || is_closed()) co_return close();

  release_request();
  ++serial_;
  phase_ = Phase::idle;
  if (!keep_alive_) socket_.shutdown(Socket::shutdown_send, fault);
  expire_after(keep_alive_ ? site_->options.idle_timeout : discard_time);
  wake();
}

Async<> Inbound::write_pieces(Fault& fault) {
  while (!fault && !is_closed() && (phase_ == Phase::streaming || !pieces_.empty())) {
    if (pieces_.empty()) {
      never_expire();
      co_await wait();
      continue;
    }
    const Piece piece = std::move(pieces_.front());
    pieces_.pop_front();
    expire_after(time_for_body(site_->options, piece.bytes.size()));
    const auto bytes = asio::buffer(piece.bytes);
    if (http_1_0_) {
      co_await asio::async_write(stream(), bytes, into(fault));
    } else if (bytes.size() > 0) {  // An empty chunk would end the stream.
      co_await asio::async_write(stream(), beast::http::make_chunk(bytes), into(fault));
    }
    if (!fault && !is_closed() && piece.written) piece.written();
  }
  if (fault || http_1_0_) co_return;
  expire_after(site_->options.body_timeout);
  co_await asio::async_write(stream(), beast::http::make_chunk_last(), into(fault));
}

void Inbound::on_deadline() {
  if (phase_ != Phase::reading || std::exchange(too_slow_, true)) return close();
  // That ends the pending read, and leaves the way open for saying why.
  Fault ignored;
  socket_.shutdown(Socket::shutdown_receive, ignored);
  expire_after(discard_time);
}

void Inbound::on_closed() {
  site_->connections.erase(this);
  release_request();
  const auto unwritten = std::exchange(pieces_, {});
  if (const auto aborted = std::exchange(aborted_, {})) aborted();
}

}  // namespace rota::http
