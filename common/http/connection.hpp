#pragma once

// Asio's coroutine headers use std::exchange without including this.
#include <utility>
//
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/url/authority_view.hpp>
#include <memory>
#include <optional>
#include <string>

#include "common/http/loop.hpp"
#include "common/http/message.hpp"
#include "common/time.hpp"

// What the server and the client share. Private to them, and confined to the loop's thread.

namespace rota::http {

namespace asio = boost::asio;
namespace beast = boost::beast;
using Tcp = asio::ip::tcp;
using Fault = boost::system::error_code;
using Thrown = boost::system::system_error;
using LoopExecutor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<Tcp, LoopExecutor>;
using Clock = std::chrono::steady_clock;
using Timer = asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, LoopExecutor>;
template <class Result = void>
using Async = asio::awaitable<Result, LoopExecutor>;
template <bool is_request>
using Parser = beast::http::parser<is_request, beast::http::string_body>;

inline constexpr std::size_t max_head_bytes = 32768;

/// Makes an operation throw its fault.
inline constexpr asio::use_awaitable_t<LoopExecutor> or_throw;
/// Makes an operation store its fault.
inline auto into(Fault& fault) { return asio::redirect_error(or_throw, fault); }
/// Whether the peer has closed the connection, as opposed to its having failed.
bool is_end_of_input(const Fault& fault);
/// Whether what the peer has sent is not HTTP.
bool is_malformed(const Fault& fault);

/// Boost.URL 1.81 lets a port over 65535 wrap around.
bool has_valid_port(const boost::urls::authority_view& authority);

/// Appends header lines, except Date and those about framing, which the connection sets. Heads are
/// not left to Beast's serialiser, for speed: docs/architecture.md has the measurement.
void append_headers(std::string& head, const Fields& headers);

/// Both throw an Error that names the file at fault.
asio::ssl::context server_tls(const std::string& certificate, const std::string& key);
asio::ssl::context client_tls(const std::string& ca_file);

/// A stream for Beast, over TCP or TLS, with a deadline. Its timer keeps it alive until close().
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  using executor_type = LoopExecutor;
  template <class Token>
  using Result = typename asio::async_result<Token, void(Fault, std::size_t)>::return_type;

  explicit Connection(Socket socket) : socket_(std::move(socket)) { input_.reserve(4096); }
  virtual ~Connection() = default;

  executor_type get_executor() { return socket_.get_executor(); }

  template <class Buffers, class Token>
  Result<Token> async_read_some(const Buffers& buffers, Token token) {
    if (tls_) return tls_->async_read_some(buffers, std::move(token));
    return socket_.async_read_some(buffers, std::move(token));
  }

  template <class Buffers, class Token>
  Result<Token> async_write_some(const Buffers& buffers, Token token) {
    if (tls_) return tls_->async_write_some(buffers, std::move(token));
    return socket_.async_write_some(buffers, std::move(token));
  }

  /// Ends every operation that is pending.
  void close();
  bool is_closed() const { return closed_; }

 protected:
  virtual void on_deadline() = 0;
  virtual void on_closed() = 0;

  Connection& stream() { return *this; }

  /// Cheap enough for every request: the timer is only touched when the deadline comes closer.
  void expire_after(Duration delay);
  void never_expire() { expire_after(std::chrono::years(100)); }

  /// Suspends until wake() or close(). The caller then checks what it was waiting for.
  Async<> wait() { return signal_.async_wait(into(woken_)); }
  void wake() { signal_.cancel(); }

  /// Throws the fault. A step may also have succeeded just before the connection was closed.
  void check(const Fault& fault = {}) const {
    if (closed_ || fault) throw Thrown(closed_ ? asio::error::operation_aborted : fault);
  }

  /// Returns the headers. The body's size is left for the caller to judge.
  template <bool is_request>
  Async<Fields> read_head(Parser<is_request>& parser) {
    parser.header_limit(max_head_bytes);
    parser.body_limit(boost::none);
    std::size_t bytes = parse_input(parser);
    if (!parser.is_header_done()) {
      bytes += co_await beast::http::async_read_header(stream(), input_, parser, or_throw);
    }
    // Beast's own limit counts only the lines that it has yet to parse.
    check(bytes > max_head_bytes ? beast::http::error::header_limit : Fault());
    Fields headers;
    headers.reserve(8);
    for (const auto& field : parser.get()) headers.emplace_back(field.name_string(), field.value());
    co_return headers;
  }

  /// Adds to the parser's body.
  template <bool is_request>
  Async<> read_more(Parser<is_request>& parser) {
    if (parse_input(parser) > 0) co_return;
    // Beast reads only as much at a time as the buffer has room for.
    if (parser.get().body().size() >= 1024) input_.reserve(input_.max_size());
    Fault fault;
    co_await beast::http::async_read_some(stream(), input_, parser, into(fault));
    if (is_end_of_input(fault) && parser.need_eof()) parser.put_eof(fault);
    check(fault);
  }

  Socket socket_;
  std::optional<asio::ssl::stream<Socket&>> tls_;
  /// No larger, since Beast throws on a trailer that does not fit in 16 bits.
  beast::flat_buffer input_{65000};

 private:
  /// Beast's reads would spend a turn of the loop on what is here already. Returns the bytes taken.
  template <bool is_request>
  std::size_t parse_input(Parser<is_request>& parser) {
    Fault fault;
    const std::size_t bytes = input_.size() > 0 ? parser.put(input_.data(), fault) : 0;
    input_.consume(bytes);
    check(fault == beast::http::error::need_more ? Fault() : fault);
    return bytes;
  }

  void arm_timer();

  Timer timer_{get_executor()};
  Timer signal_{get_executor(), Clock::time_point::max()};
  Fault woken_;
  Clock::time_point deadline_;
  bool timer_armed_ = false;
  bool closed_ = false;
};

}  // namespace rota::http
