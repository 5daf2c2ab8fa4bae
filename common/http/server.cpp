#include "common/http/server.hpp"

#include <fmt/chrono.h>
#include <fmt/ostream.h>
#include <poll.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <boost/asio/detached.hpp>
#include <boost/beast/http/chunk_encode.hpp>
#include <future>
#include <list>
#include <thread>

#include "common/http/connection.hpp"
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

/// The rest of the program needs descriptors too: a few for its files and its database, and one for
/// each request that it passes on.
std::size_t affordable_connections() {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  return (files.rlim_cur - std::min<rlim_t>(files.rlim_cur / 2, 128)) / 2;
}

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

/// The server's end of one connection. One coroutine reads requests, one at a time, and another
/// writes each response. The first goes on reading meanwhile, and so notices a client that has
/// gone.
class Inbound final : public Connection {
 public:
  explicit Inbound(std::shared_ptr<Site> site) : Connection(site->loop), site_(std::move(site)) {}

  static Async<> accept_all(std::shared_ptr<Site> site) {
    for (Tick next_warning; site->acceptor.is_open();) {
      const auto next = std::make_shared<Inbound>(site);
      Tcp::endpoint peer;
      Fault fault = make_error_code(boost::system::errc::too_many_files_open);
      if (site->connections.size() <= site->options.max_connections || close_quietest(*site)) {
        co_await site->acceptor.async_accept(next->socket_, peer, into(fault));
      }
      if (!site->acceptor.is_open()) break;
      if (!fault) {
        next->place_ = site->connections.insert(site->connections.end(), next.get());
        next->note_activity();
        next->spawn(next->serve(address_text(peer.address())));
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

  /// Closes without telling the handler, which may be gone.
  void abandon() {
    aborted_ = nullptr;
    close();
  }

 private:
  enum class Phase : std::uint8_t { idle, reading, handling, streaming, finishing };
  struct Piece {
    std::string bytes;
    std::function<void()> written;
  };

  class Answer final : public Exchange {
   public:
    explicit Answer(Inbound& inbound)
        : inbound_(std::static_pointer_cast<Inbound>(inbound.shared_from_this())),
          loop_(inbound.site_->loop),
          serial_(inbound.serial_),
          gone_(inbound.gone_) {}

    ~Answer() override {
      if (!complete_) send(unexpected_failure());
    }

    /// Cuts short a stream that has begun.
    void send(Response response) override {
      complete_ = true;
      on_loop([response = std::move(response)](Inbound& inbound) mutable {
        if (inbound.phase_ == Phase::streaming) return inbound.abandon();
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

    bool abandoned() const override { return *gone_; }

   private:
    template <class Action>
    void on_loop(Action action) {
      std::shared_ptr<Inbound> inbound = inbound_.lock();
      if (!inbound) return;
      loop_.post(
          [inbound = std::move(inbound), serial = serial_, act = std::move(action)]() mutable {
            if (inbound->serial_ == serial) act(*inbound);
          });
    }

    std::weak_ptr<Inbound> inbound_;
    Loop& loop_;
    std::uint64_t serial_;
    std::shared_ptr<const std::atomic<bool>> gone_;
    std::atomic<bool> complete_ = false;
  };

  /// Spares those that wait for the server, such as a held heartbeat. Returns whether it found one.
  static bool close_quietest(Site& site) {
    const auto quietest = std::ranges::find_if(site.connections, &Inbound::waits_for_client);
    if (quietest == site.connections.end()) return false;
    if (Clock::now() - (*quietest)->active_at_ < least_patience) return false;
    (*quietest)->close();
    return true;
  }

  bool waits_for_client() const {
    return phase_ == Phase::idle || phase_ == Phase::reading || unread_bytes_ > 0;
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

  /// Writes them all. They count as unread until the caller sets that back.
  template <class Buffers>
  Async<std::size_t> hand_over(const Buffers& buffers) {
    check();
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

  void spawn(Async<> work) {
    asio::co_spawn(get_executor(), std::move(work),
                   [self = shared_from_this()](const std::exception_ptr& failure) {
                     try {
                       if (failure) std::rethrow_exception(failure);
                       return;
                     } catch (const Thrown&) {  // The client has gone.
                     } catch (const std::exception& error) {
                       log::error("a connection failed: {}", error.what());
                     }
                     self->close();
                   });
  }

  Async<> serve(std::string peer) {
    expire_after(site_->options.header_timeout);
    socket_.set_option(Tcp::no_delay(true));
    if (site_->tls) {
      tls_.emplace(socket_, *site_->tls);
      co_await tls_->async_handshake(asio::ssl::stream_base::server, or_throw);
    }
    for (Fault fault; !fault && !is_closed();) {
      if (input_.size() == 0) {
        input_.commit(co_await async_read_some(input_.prepare(input_.capacity()), into(fault)));
      }
      // A client that has only closed its sending side still gets a response that is on its way.
      if (fault && (phase_ != Phase::finishing || !is_end_of_input(fault))) break;
      if (phase_ == Phase::handling || phase_ == Phase::streaming) watch_for_close();
      while (phase_ != Phase::idle && !is_closed()) co_await wait();
      if (!keep_alive_) input_.clear();
      if (input_.size() == 0 || is_closed()) continue;
      try {
        call_handler(co_await read_request(peer));
      } catch (const Error& error) {
        refuse(problem_response(error));
      } catch (const Thrown& error) {
        give_up_reading(error.code());
      }
    }
    close();
  }

  /// Nothing is read while a pipelined request waits its turn, so the kernel is asked instead.
  void watch_for_close() {
    site_->loop.after(250ms, [this, keep = shared_from_this(), serial = serial_] {
      if (serial != serial_ || phase_ == Phase::finishing || is_closed()) return;
      pollfd hang_up{socket_.native_handle(), POLLRDHUP, 0};
      ::poll(&hang_up, 1, 0) > 0 ? close() : watch_for_close();
    });
  }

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

  void give_up_reading(const Fault& fault) {
    const Fault too_large = beast::http::error::header_limit;
    if (too_slow_) {
      refuse(problem_response(408, Phrase("request_too_slow", "the request came too slowly")));
    } else if (fault == too_large) {
      refuse(problem_response(
          431, Phrase("headers_too_large", "the URL and headers are over {limit} bytes",
                      max_head_bytes)));
    } else if (fault.category() == too_large.category() && !is_end_of_input(fault)) {
      refuse(problem_response(
          400,
          Phrase("malformed_http", "the request is not valid HTTP: {reason}", fault.message())));
    } else {
      close();
    }
  }

  void call_handler(Request request) {
    phase_ = Phase::handling;
    counted_ = true;
    ++site_->unanswered;
    never_expire();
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
    respond(std::move(problem));
  }

  void respond(Response response) {
    phase_ = Phase::finishing;
    spawn(write_response(std::move(response), false));
    aborted_ = nullptr;
  }

  /// The pieces follow if `streamed`.
  Async<> write_response(Response response, bool streamed) {
    if (!site_->acceptor.is_open() || (streamed && (http_1_0_ || head_only_))) keep_alive_ = false;
    const bool bodiless = response.status == 204 || response.status == 304;
    std::string head;
    head.reserve(512);
    head.append("HTTP/1.1 ").append(std::to_string(response.status)).append(" ");
    head.append(reason_phrase(response.status)).append("\r\nDate: ").append(current_date()) +=
        "\r\n";
    append_headers(head, response.headers);
    if (!keep_alive_) head += "Connection: close\r\n";
    if (keep_alive_ && http_1_0_) head += "Connection: keep-alive\r\n";
    if (streamed && !http_1_0_) head += "Transfer-Encoding: chunked\r\n";
    if (!streamed && !bodiless) head += fmt::format("Content-Length: {}\r\n", response.body.size());
    if (streamed || bodiless || head_only_) response.body.clear();

    const std::array buffers{asio::buffer(head += "\r\n"), asio::buffer(response.body)};
    co_await hand_over(buffers);
    set_unread(0);
    if (streamed && head_only_) co_return close();
    if (streamed) co_await write_pieces();

    release_request();
    ++serial_;
    phase_ = Phase::idle;
    if (!keep_alive_) socket_.shutdown(Socket::shutdown_send);
    expire_after(keep_alive_ ? site_->options.idle_timeout : discard_time);
    wake();
  }

  Async<> write_pieces() {
    while (phase_ == Phase::streaming || !pieces_.empty()) {
      check();
      if (pieces_.empty()) {
        never_expire();
        co_await wait();
        continue;
      }
      const Piece piece = std::move(pieces_.front());
      pieces_.pop_front();
      const auto bytes = asio::buffer(piece.bytes);
      if (http_1_0_) {
        co_await hand_over(bytes);
      } else if (bytes.size() > 0) {  // An empty chunk would end the stream.
        co_await hand_over(beast::http::make_chunk(bytes));
      }
      set_unread(0);
      if (!is_closed() && piece.written) piece.written();
    }
    if (http_1_0_) co_return;
    expire_after(site_->options.body_timeout);
    co_await asio::async_write(stream(), beast::http::make_chunk_last(), or_throw);
  }

  void on_deadline() override {
    if (phase_ != Phase::reading || std::exchange(too_slow_, true)) return close();
    // That ends the pending read, and leaves the way open for saying why.
    Fault ignored;
    socket_.shutdown(Socket::shutdown_receive, ignored);
    expire_after(discard_time);
  }

  void on_closed() override {
    *gone_ = true;
    site_->connections.erase(place_);
    set_unread(0);
    release_request();
    const auto unwritten = std::exchange(pieces_, {});
    if (const auto aborted = std::exchange(aborted_, {})) aborted();
  }

  std::shared_ptr<Site> site_;
  std::list<Inbound*>::iterator place_;
  Clock::time_point active_at_;
  std::shared_ptr<std::atomic<bool>> gone_ = std::make_shared<std::atomic<bool>>(false);
  Phase phase_ = Phase::idle;
  /// Counts requests, so that a late call on an earlier one's Responder does nothing.
  std::uint64_t serial_ = 0;
  std::list<Piece> pieces_;
  std::function<void()> aborted_;
  std::size_t body_bytes_ = 0;
  std::size_t unread_bytes_ = 0;
  bool counted_ = false;
  bool too_slow_ = false;
  bool keep_alive_ = true;
  bool http_1_0_ = false;
  bool head_only_ = false;
};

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
  asio::co_spawn(loop.context().get_executor(), Inbound::accept_all(state_), asio::detached);
}

Server::~Server() {
  exclusively(state_->loop, [this] {
    state_->acceptor.close();
    while (!state_->connections.empty()) (*state_->connections.begin())->abandon();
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
