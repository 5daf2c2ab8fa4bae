#include "common/http/inbound.hpp"

#include <fmt/chrono.h>
#include <poll.h>

#include <algorithm>
#include <boost/beast/http/chunk_encode.hpp>

#include "common/log.hpp"
#include "common/phrases.hpp"

namespace rota::http {
namespace {

/// Bodies up to this size are served even when large ones have used up the server's allowance.
constexpr std::size_t small_body_bytes = 16384;
/// How long a refused upload is read and dropped. Closing on it would reset the connection, and
/// the client might never see why.
constexpr Duration discard_time = 10s;
/// A client has this long to go on before it can lose its connection to a new one.
constexpr Duration least_patience = 100ms;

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

Response unexpected_failure() { return problem_response(500, phrases::internal_error()); }

const std::string& current_date() {
  thread_local std::time_t second = 0;
  thread_local std::string date;
  if (const std::time_t now = std::time(nullptr); std::exchange(second, now) != now) {
    date = fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(now));
  }
  return date;
}

/// One call on an Exchange, on its way to the connection.
struct Part {
  /// Whether it starts the response. Otherwise only the body counts.
  bool first = false;
  bool last = false;
  Response response;
  std::function<void()> written;
};

}  // namespace

/// The server's end of one connection. A coroutine reads a request, writes its answer, and repeats.
class Inbound final : public Connection {
 public:
  Inbound(std::shared_ptr<Site> site, Socket socket)
      : Connection(std::move(socket)),
        site_(std::move(site)),
        place_(site_->connections.insert(site_->connections.end(), this)) {}

  Async<> serve(std::string peer) {
    expire_after(site_->options.header_timeout);
    socket_.set_option(Tcp::no_delay(true));
    if (site_->tls) {
      tls_.emplace(socket_, *site_->tls);
      co_await tls_->async_handshake(asio::ssl::stream_base::server, or_throw);
    }
    for (Fault fault;;) {
      if (!keep_alive_) input_.clear();
      if (input_.size() == 0) {
        input_.commit(co_await async_read_some(input_.prepare(input_.capacity()), into(fault)));
      }
      if (fault || is_closed()) co_return;
      if (!keep_alive_) continue;
      try {
        call_handler(co_await read_request(peer));
      } catch (const Error& error) {
        refuse(problem_response(error));
      } catch (const Thrown& error) {
        refuse(problem_with_input(error.code()));
      }
      co_await write_answer();
      release_request();
      phase_ = Phase::idle;
      if (!keep_alive_) socket_.shutdown(Socket::shutdown_send);
      expire_after(keep_alive_ ? site_->options.idle_timeout : discard_time);
    }
  }

  void abandon() {
    aborted_ = nullptr;
    close();
  }

  bool waits_for_client() const { return phase_ != Phase::handling; }
  Clock::duration quiet_for() const { return Clock::now() - active_at_; }

 private:
  enum class Phase : std::uint8_t { idle, reading, handling, writing };

  class Answer final : public Exchange {
   public:
    explicit Answer(Inbound& inbound)
        : inbound_(std::static_pointer_cast<Inbound>(inbound.shared_from_this())),
          loop_(inbound.get_executor()),
          serial_(inbound.serial_) {}

    ~Answer() override {
      if (!complete_) send(unexpected_failure());
    }

    void send(Response response) override { pass({true, true, std::move(response)}); }
    void begin_stream(Response head) override {
      pass({true, false, {head.status, std::move(head.headers)}});
    }
    void write(std::string piece, std::function<void()> written) override {
      pass({.response = {.body = std::move(piece)}, .written = std::move(written)});
    }
    void end_stream() override { pass({.last = true}); }

    void on_abort(std::function<void()> aborted) override {
      if (complete_) return;
      asio::post(loop_,
                 [weak = inbound_, serial = serial_, aborted = std::move(aborted)]() mutable {
                   const auto inbound = weak.lock();
                   if (inbound && inbound->serial_ != serial) return;
                   // The client may have gone while the request was on its way to another thread.
                   if (!inbound || inbound->is_closed()) return aborted();
                   inbound->aborted_ = std::move(aborted);
                 });
    }

    bool abandoned() const override { return inbound_.expired(); }

   private:
    void pass(Part part) {
      if (part.last) complete_ = true;
      auto inbound = inbound_.lock();
      if (!inbound) return;
      // Once the handler has returned, a part could overtake one from another thread.
      const bool in_handler = loop_.running_in_this_thread() && inbound->phase_ == Phase::reading;
      auto deliver = [inbound = std::move(inbound), serial = serial_,
                      part = std::move(part)]() mutable {
        if (inbound->serial_ == serial) inbound->take(std::move(part));
      };
      in_handler ? deliver() : asio::post(loop_, std::move(deliver));
    }

    std::weak_ptr<Inbound> inbound_;
    LoopExecutor loop_;
    std::uint64_t serial_;
    std::atomic<bool> complete_ = false;
  };

  Async<Request> read_request(const std::string& peer) {
    phase_ = Phase::reading;
    note_activity();
    http_1_0_ = head_only_ = false;
    expire_after(site_->options.header_timeout);
    Parser<true> parser;
    auto& message = parser.get();
    Request request;
    request.headers = co_await read_head(parser);
    keep_alive_ = parser.keep_alive();
    http_1_0_ = message.version() == 10;
    head_only_ = message.method() == beast::http::verb::head;
    if (!head_only_) request.method = message.method_string();
    request.target = message.target();
    request.peer = peer;
    request.secure = tls_.has_value();
    request.parse_target();
    const std::string_view coding = request.header("Transfer-Encoding");
    if (!coding.empty() && !same_name(coding, "chunked")) {
      throw Error(Cause::invalid,
                  Phrase("unsupported_transfer_encoding",
                         "the only Transfer-Encoding that is supported is chunked"));
    }
    if (parser.is_done()) co_return request;

    const std::size_t limit =
        site_->options.body_limit ? site_->options.body_limit(request) : 1 << 20;
    check_body_size(parser.content_length().value_or(0), limit);
    if (!http_1_0_ && same_name(request.header("Expect"), "100-continue")) {
      static constexpr std::string_view go_on = "HTTP/1.1 100 Continue\r\n\r\n";
      co_await asio::async_write(stream(), asio::buffer(go_on), or_throw);
    }
    for (const Tick started = read_clocks().steady; !parser.is_done();) {
      expire_after(started + time_for_body(site_->options, body_bytes_) - read_clocks().steady);
      co_await read_more(parser);
      note_activity();
      account_for_body(message.body().size(), limit);
    }
    request.body = std::move(message.body());
    co_return request;
  }

  void account_for_body(std::size_t bytes, std::size_t limit) {
    site_->body_bytes += bytes - std::exchange(body_bytes_, bytes);
    check_body_size(bytes, limit);
    if (bytes > small_body_bytes && site_->body_bytes > site_->options.max_body_bytes_in_flight) {
      throw Error(Cause::overloaded,
                  Phrase("too_many_large_requests",
                         "too many large requests are in progress; try again shortly"));
    }
  }

  /// Throws if there is nobody left to tell.
  Response problem_with_input(const Fault& fault) const {
    if (too_slow_) {
      return problem_response(408, Phrase("request_too_slow", "the request came too slowly"));
    }
    if (fault == beast::http::error::header_limit) {
      return problem_response(
          431, Phrase("headers_too_large", "the URL and headers are over {limit} bytes",
                      max_head_bytes));
    }
    if (!is_malformed(fault)) throw Thrown(fault);
    return problem_response(
        400, Phrase("malformed_http", "the request is not valid HTTP: {reason}", fault.message()));
  }

  void call_handler(Request request) {
    counted_ = true;
    ++site_->unanswered;
    const auto answer = std::make_shared<Answer>(*this);
    try {
      site_->handler(std::move(request), answer);
    } catch (const Error& error) {
      answer->send(problem_response(error));
    } catch (const std::exception& error) {
      log::error("a request failed: {}", error.what());
      answer->send(unexpected_failure());
    }
  }

  void release_request() {
    site_->body_bytes -= std::exchange(body_bytes_, 0);
    if (std::exchange(counted_, false)) --site_->unanswered;
  }

  void refuse(Response problem) {
    keep_alive_ = false;
    take({true, true, std::move(problem)});
  }

  void take(Part part) {
    // A whole response cuts short a stream that has begun.
    if (streaming_ && part.first && part.last) return abandon();
    if (streaming_ == part.first) return;  // A second head, or a piece without one.
    streaming_ = !part.last;
    if (part.last) {
      ++serial_;
      aborted_ = nullptr;
    }
    if (!is_closed()) parts_.push_back(std::move(part));
    wake();
  }

  Async<> write_answer() {
    for (bool last = false; !last;) {
      for (check(); parts_.empty(); check()) {
        phase_ = Phase::handling;
        never_expire();
        watch_for_close();
        co_await wait();
      }
      phase_ = Phase::writing;
      Part part = std::move(parts_.front());
      parts_.pop_front();
      last = part.last;
      if (part.first) {
        std::string head = head_for(part.response, !last);
        const std::array buffers{asio::buffer(head), asio::buffer(part.response.body)};
        co_await hand_over(buffers);
      } else if (http_1_0_) {
        co_await hand_over(asio::buffer(part.response.body));
      } else if (last) {
        co_await hand_over(beast::http::make_chunk_last());
      } else if (!part.response.body.empty()) {  // An empty chunk would end the stream.
        co_await hand_over(beast::http::make_chunk(asio::buffer(part.response.body)));
      }
      check();
      set_unread(0);
      if (head_only_ && !last) close();
      if (part.written) part.written();
    }
  }

  /// Empties a body that is not to be sent.
  std::string head_for(Response& response, bool streamed) {
    if (!site_->acceptor.is_open() || (streamed && (http_1_0_ || head_only_))) keep_alive_ = false;
    const bool bodiless = response.status == 204 || response.status == 304;
    std::string head;
    head.reserve(512);
    head.append("HTTP/1.1 ").append(std::to_string(response.status)).append(" ");
    head.append(reason_phrase(response.status)).append("\r\nDate: ").append(current_date());
    append_headers(head += "\r\n", response.headers);
    if (!keep_alive_) head += "Connection: close\r\n";
    if (keep_alive_ && http_1_0_) head += "Connection: keep-alive\r\n";
    if (streamed && !http_1_0_) head += "Transfer-Encoding: chunked\r\n";
    if (!streamed && !bodiless) head += fmt::format("Content-Length: {}\r\n", response.body.size());
    if (bodiless || head_only_) response.body.clear();
    head += "\r\n";
    return head;
  }

  /// Writes them all. They count as unread until the caller sets that back.
  template <class Buffers>
  Async<std::size_t> hand_over(const Buffers& buffers) {
    const std::size_t bytes = asio::buffer_size(buffers);
    if (bytes > small_body_bytes) make_room_for(bytes);
    set_unread(bytes);
    expire_after(time_for_body(site_->options, bytes));
    const auto next_write_size = [this](const Fault& fault, std::size_t written) {
      note_activity();
      return asio::transfer_all()(fault, written);
    };
    return asio::async_write(stream(), buffers, next_write_size, or_throw);
  }

  /// Nothing is read while the handler has the request, so the kernel is asked instead.
  void watch_for_close() {
    if (std::exchange(watching_, true)) return;
    socket_.async_wait(Socket::wait_read, [this, keep = shared_from_this()](const Fault&) {
      watching_ = false;
      // A client that has only closed its sending side still gets a response that is on its way.
      if (is_closed() || phase_ != Phase::handling || !parts_.empty()) return;
      // Input that is no hang-up is the next request, and a hang-up may yet follow it.
      pollfd hang_up{socket_.native_handle(), POLLRDHUP, 0};
      ::poll(&hang_up, 1, 0) > 0 ? close() : expire_after(250ms);
    });
  }

  void note_activity() {
    if (is_closed()) return;
    active_at_ = Clock::now();
    site_->connections.splice(site_->connections.end(), site_->connections, place_);
  }

  void set_unread(std::size_t bytes) {
    site_->unread_bytes += bytes - std::exchange(unread_bytes_, bytes);
  }

  /// Refusing the newcomer instead would let clients that do not read shut out those that do.
  void make_room_for(std::size_t bytes) {
    auto next = site_->connections.begin();
    while (site_->unread_bytes + bytes > site_->options.max_unread_bytes &&
           next != site_->connections.end()) {
      if (Inbound* other = *next++; other->unread_bytes_ > 0) other->close();
    }
  }

  void on_deadline() override {
    if (phase_ == Phase::handling) return watch_for_close();
    if (phase_ != Phase::reading || std::exchange(too_slow_, true)) return close();
    // That ends the pending read, and leaves the way open for saying why.
    Fault ignored;
    socket_.shutdown(Socket::shutdown_receive, ignored);
    expire_after(discard_time);
  }

  void on_closed() override {
    site_->connections.erase(place_);
    set_unread(0);
    release_request();
    const auto unwritten = std::exchange(parts_, {});
    if (const auto aborted = std::exchange(aborted_, {})) aborted();
  }

  std::shared_ptr<Site> site_;
  std::list<Inbound*>::iterator place_;
  Clock::time_point active_at_ = Clock::now();
  Phase phase_ = Phase::idle;
  /// Counts responses, so that a late call on an earlier one's Responder does nothing.
  std::uint64_t serial_ = 0;
  std::list<Part> parts_;
  std::function<void()> aborted_;
  std::size_t body_bytes_ = 0;
  std::size_t unread_bytes_ = 0;
  bool counted_ = false;
  bool streaming_ = false;
  bool watching_ = false;
  bool too_slow_ = false;
  bool keep_alive_ = true;
  bool http_1_0_ = false;
  bool head_only_ = false;
};

void serve_connection(std::shared_ptr<Site> site, Socket socket, std::string peer) {
  const auto inbound = std::make_shared<Inbound>(std::move(site), std::move(socket));
  asio::co_spawn(inbound->get_executor(), inbound->serve(std::move(peer)),
                 [inbound](const std::exception_ptr& failure) {
                   try {
                     if (failure) std::rethrow_exception(failure);
                   } catch (const Thrown&) {  // The client has gone.
                   } catch (const std::exception& error) {
                     log::error("a connection failed: {}", error.what());
                   }
                   inbound->close();
                 });
}

bool close_quietest(Site& site) {
  const auto quietest = std::ranges::find_if(site.connections, &Inbound::waits_for_client);
  if (quietest == site.connections.end() || (*quietest)->quiet_for() < least_patience) return false;
  (*quietest)->close();
  return true;
}

void abandon_connections(Site& site) {
  while (!site.connections.empty()) site.connections.front()->abandon();
}

}  // namespace rota::http
