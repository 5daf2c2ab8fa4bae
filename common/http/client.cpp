#include "common/http/client.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <boost/url/parse.hpp>
#include <future>

#include "common/http/connection.hpp"
#include "common/http/proxy.hpp"

namespace rota::http {
namespace {

std::string describe_fault(const Fault& fault) {
  if (is_end_of_input(fault)) return "it closed the connection";
  if (fault == beast::http::error::header_limit) return "its headers are too large";
  return (is_malformed(fault) ? "it does not speak HTTP: " : "") + fault.message();
}

class Outbound;

/// The server that a client calls, and the idle connections to it.
struct Origin {
  Loop& loop;
  ClientOptions options;
  std::string base_url;
  std::string host;
  std::string port;
  std::string authority;
  /// What comes before each request's target: the base path, or for a proxy the base URL.
  std::string target_prefix;
  std::optional<asio::ssl::context> tls;
  std::optional<Proxy> proxy;
  /// The most recently used comes last.
  std::vector<Outbound*> idle;
  bool client_destroyed = false;
};

/// A request from send() until its `done`.
struct Transfer {
  Loop& loop;
  OutgoingRequest outgoing;
  std::function<void(Reply)> done;
  Outbound* connection = nullptr;
  bool sent = false;
  bool paused = false;
};

/// The client's end of one connection.
class Outbound final : public Connection {
 public:
  explicit Outbound(std::shared_ptr<Origin> origin)
      : Connection(Socket(origin->loop.context())), origin_(std::move(origin)) {}

  static void start(const std::shared_ptr<Origin>& origin, std::shared_ptr<Transfer> transfer) {
    while (!origin->idle.empty()) {
      Outbound& connection = *origin->idle.back();
      origin->idle.pop_back();
      if (connection.is_quiet()) return connection.carry(std::move(transfer));
      connection.close();
    }
    std::make_shared<Outbound>(origin)->carry(std::move(transfer));
  }

  /// From any thread: runs `action` on the loop, if the transfer is still in progress by then.
  static void on_loop(const std::weak_ptr<Transfer>& weak, void (*action)(Outbound&)) {
    std::shared_ptr<Transfer> transfer = weak.lock();
    if (!transfer) return;
    Loop& loop = transfer->loop;
    loop.post([transfer = std::move(transfer), action] {
      if (transfer->connection != nullptr) action(*transfer->connection);
    });
  }

  /// Reports at once rather than through the coroutine, since a name lookup cannot be interrupted.
  void fail(const std::string& why) {
    const auto transfer = release();
    close();
    if (!transfer) return;
    const auto& proxy = origin_->proxy;
    transfer->done(
        {transfer->sent ? Reply::Delivery::unknown : Reply::Delivery::not_sent,
         {},
         fmt::format("{} {}{}: {}", transfer->sent ? "no answer from" : "cannot connect to",
                     origin_->authority,
                     proxy ? fmt::format(" through the proxy {}:{}", proxy->host, proxy->port) : "",
                     why)});
  }

 private:
  void carry(std::shared_ptr<Transfer> transfer) {
    transfer_ = transfer;
    transfer_->connection = this;
    asio::co_spawn(get_executor(), call(std::move(transfer)),
                   [this, keep = shared_from_this()](const std::exception_ptr& failure) {
                     try {
                       if (failure) std::rethrow_exception(failure);
                     } catch (const Thrown& error) {
                       return fail(describe_fault(error.code()));
                     } catch (const std::exception& error) {
                       return fail(error.what());
                     }
                     complete();
                   });
  }

  std::shared_ptr<Transfer> release() {
    if (transfer_) transfer_->connection = nullptr;
    return std::move(transfer_);
  }

  Async<> call(std::shared_ptr<Transfer> transfer) {
    OutgoingRequest& outgoing = transfer->outgoing;
    const Tick deadline = read_clocks().steady + outgoing.timeout;
    if (!socket_.is_open()) {
      expire_after(std::min(origin_->options.connect_timeout, outgoing.timeout));
      co_await connect();
      if (origin_->tls && origin_->proxy) co_await open_tunnel();
      if (origin_->tls) co_await shake_hands();
      check();
    }
    expire_after(deadline - read_clocks().steady);
    const bool has_body = outgoing.request.method != "HEAD";
    write_request(std::move(outgoing.request), origin_->target_prefix, !origin_->tls);
    transfer->sent = true;

    co_await read_final_head(has_body);
    if (outgoing.on_head) outgoing.on_head(response_);
    std::string& body = parser_->get().body();
    const std::size_t limit = origin_->options.max_response_bytes;
    // Beast reserves as much memory as the peer announces.
    const std::uint64_t announced = has_body ? parser_->content_length().value_or(0) : 0;
    while (std::max<std::uint64_t>(announced, body.size()) <= limit) {
      if (parser_->is_done()) co_return;
      co_await read_more(*parser_);
      if (!outgoing.on_piece || body.empty()) continue;
      hand_over(std::exchange(body, std::string()));
      while (transfer->paused && !parser_->is_done() && !is_closed()) co_await wait();
      expire_after(outgoing.timeout);
    }
    throw std::runtime_error(fmt::format("its body is over {} bytes", limit));
  }

  /// Tries each address of the host, or of its proxy.
  Async<> connect() {
    const std::string& host = origin_->proxy ? origin_->proxy->host : origin_->host;
    const std::string& port = origin_->proxy ? origin_->proxy->port : origin_->port;
    Tcp::resolver resolver(get_executor());
    Fault fault;
    // Lookups share one thread, and an address must not wait there behind a slow name.
    auto found = resolver.resolve(
        host, port, Tcp::resolver::numeric_host | Tcp::resolver::numeric_service, fault);
    if (fault)
      found = co_await resolver.async_resolve(host, port, Tcp::resolver::numeric_service, or_throw);
    for (const auto& entry : found) {
      check();
      socket_.close(fault);
      // Asio's own sockets would leak into the processes that tasks start.
      const Tcp protocol = entry.endpoint().protocol();
      const int descriptor = ::socket(protocol.family(), SOCK_STREAM | SOCK_CLOEXEC, 0);
      fault.assign(errno, boost::system::system_category());
      if (descriptor < 0) continue;
      socket_.assign(protocol, descriptor);
      co_await socket_.async_connect(entry.endpoint(), into(fault));
      if (!fault) break;
    }
    check(fault);
    socket_.set_option(Tcp::no_delay(true));
  }

  Async<> open_tunnel() {
    const bool ipv6 = origin_->host.find(':') != std::string::npos;
    Request request{.method = "CONNECT"};
    request.target = (ipv6 ? "[" + origin_->host + "]" : origin_->host) + ":" + origin_->port;
    request.headers.emplace_back("Host", request.target);
    write_request(std::move(request), "", true);
    co_await read_final_head(false);
    const int status = response_.status;
    // Whatever the proxy sent after its head must not pass for an answer that came over TLS.
    input_.clear();
    if (status < 300) co_return;
    throw std::runtime_error(
        fmt::format("the proxy answered HTTP {} {}", status, reason_phrase(status)));
  }

  Async<> shake_hands() {
    const std::string& host = origin_->host;
    SSL* const ssl = tls_.emplace(socket_, *origin_->tls).native_handle();
    SSL_set1_host(ssl, host.c_str());
    Fault is_name;
    asio::ip::make_address(host, is_name);
    if (is_name) SSL_set_tlsext_host_name(ssl, host.c_str());
    Fault fault;
    co_await tls_->async_handshake(asio::ssl::stream_base::client, into(fault));
    if (!fault) co_return;
    const long verdict = SSL_get_verify_result(ssl);
    throw std::runtime_error(verdict == X509_V_OK
                                 ? "the TLS handshake failed: " + fault.message()
                                 : fmt::format("its TLS certificate is not trusted: {}",
                                               X509_verify_cert_error_string(verdict)));
  }

  /// Is not awaited: a server that refuses an upload answers before it has read it all, so the
  /// read has the last word.
  void write_request(Request request, std::string_view prefix, bool proxy_reads_it) {
    auto bytes = std::make_unique<std::pair<std::string, std::string>>("", std::move(request.body));
    auto& [head, body] = *bytes;
    head.reserve(512);
    head.append(request.method).append(" ").append(prefix);
    for (const char c : request.target) {
      const auto byte = static_cast<unsigned char>(c);
      byte > ' ' && byte < 127 ? head += c : head += url_encode({&c, 1});
    }
    head.append(" HTTP/1.1\r\n");
    if (request.header("Host").empty()) head.append("Host: ").append(origin_->authority) += "\r\n";
    if (proxy_reads_it && origin_->proxy && !origin_->proxy->authorization.empty()) {
      request.headers.emplace_back("Proxy-Authorization", origin_->proxy->authorization);
    }
    append_headers(head, request.headers);
    if (!body.empty() || request.method == "POST" || request.method == "PUT" ||
        request.method == "PATCH") {
      head.append("Content-Length: ").append(std::to_string(body.size())) += "\r\n";
    }
    const std::array buffers{asio::buffer(head += "\r\n"), asio::buffer(body)};
    ++unfinished_writes_;
    asio::async_write(stream(), buffers,
                      [this, keep = shared_from_this(), bytes = std::move(bytes)](
                          const Fault& fault, std::size_t) {
                        if (!fault) --unfinished_writes_;
                      });
  }

  /// Passes over interim responses.
  Async<> read_final_head(bool has_body) {
    do {
      parser_.emplace().skip(!has_body);
      response_.headers = co_await read_head(*parser_);
      response_.status = static_cast<int>(parser_->get().result_int());
    } while (response_.status < 200);
  }

  void hand_over(std::string piece) {
    transfer_->paused = true;
    never_expire();
    transfer_->outgoing.on_piece(std::move(piece), [weak = std::weak_ptr(transfer_)] {
      on_loop(weak, [](Outbound& connection) {
        connection.transfer_->paused = false;
        connection.wake();
      });
    });
  }

  void complete() {
    const auto transfer = release();
    if (!transfer) return;
    if (parser_->keep_alive() && unfinished_writes_ == 0 && input_.size() == 0 &&
        !origin_->client_destroyed) {
      origin_->idle.push_back(this);
      expire_after(origin_->options.max_idle);
    } else {
      close();
    }
    response_.body = std::move(parser_->get().body());
    transfer->done({Reply::Delivery::answered, std::exchange(response_, {})});
  }

  /// Asks the kernel whether the connection is open, with nothing waiting to be read.
  bool is_quiet() {
    char byte = 0;
    return ::recv(socket_.native_handle(), &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0 &&
           errno == EAGAIN;
  }

  void on_deadline() override {
    if (!transfer_) return close();
    const Duration timeout = transfer_->outgoing.timeout;
    const Duration limit = transfer_->sent ? timeout : origin_->options.connect_timeout;
    fail("timed out after " + format_duration(std::min(limit, timeout)));
  }

  void on_closed() override { std::erase(origin_->idle, this); }

  std::shared_ptr<Origin> origin_;
  std::shared_ptr<Transfer> transfer_;
  std::optional<Parser<false>> parser_;
  Response response_;
  int unfinished_writes_ = 0;
};

}  // namespace

struct Client::State : Origin {};

Client::Client(Loop& loop, std::string_view base_url, ClientOptions options) {
  using boost::urls::scheme;
  const auto url = boost::urls::parse_uri(base_url);
  const bool secure = url && url->scheme_id() == scheme::https;
  if (url && url->has_userinfo()) {
    throw Error(Cause::invalid, "the URL must not contain a user name or password");
  }
  if (!url || (!secure && url->scheme_id() != scheme::http) || url->encoded_host().empty() ||
      url->has_query() || url->has_fragment() ||
      (url->has_port() && (url->port_number() == 0 || !has_valid_port(url->authority())))) {
    throw Error(
        Cause::invalid,
        fmt::format("\"{}\" is not a URL such as http://HOST:PORT or https://HOST", base_url));
  }
  auto origin = std::make_shared<State>(State{{loop, std::move(options)}});
  origin->base_url = base_url;
  origin->host = url->host_address();
  origin->port = url->has_port() ? std::to_string(url->port_number()) : secure ? "443" : "80";
  origin->authority = std::string(url->encoded_host_and_port());
  if (secure) origin->tls = client_tls(origin->options.ca_file);
  if (origin->options.use_proxy) origin->proxy = proxy_from_environment(origin->host, secure);
  if (origin->proxy && !secure) origin->target_prefix = "http://" + origin->authority;
  origin->target_prefix += std::string(url->encoded_path());
  while (origin->target_prefix.ends_with('/')) origin->target_prefix.pop_back();
  state_ = std::move(origin);
}

Client::~Client() {
  state_->loop.post([origin = state_] {
    origin->client_destroyed = true;
    while (!origin->idle.empty()) origin->idle.back()->close();
  });
}

Client::Cancel Client::send(OutgoingRequest outgoing, std::function<void(Reply)> done) {
  Loop& loop = state_->loop;
  auto transfer = std::make_shared<Transfer>(Transfer{loop, std::move(outgoing), std::move(done)});
  Cancel cancel = [weak = std::weak_ptr(transfer)] {
    Outbound::on_loop(weak,
                      [](Outbound& connection) { connection.fail("the call was cancelled"); });
  };
  if (loop.is_current()) {
    Outbound::start(state_, std::move(transfer));
  } else {
    loop.post(
        [origin = state_, transfer = std::move(transfer)] { Outbound::start(origin, transfer); });
  }
  return cancel;
}

Reply Client::fetch(OutgoingRequest outgoing) {
  const auto promise = std::make_shared<std::promise<Reply>>();
  std::future<Reply> reply = promise->get_future();
  send(std::move(outgoing), [promise](Reply result) { promise->set_value(std::move(result)); });
  while (reply.wait_for(100ms) != std::future_status::ready) {
    if (state_->loop.stopped()) return {Reply::Delivery::unknown, {}, "shutting down"};
  }
  return reply.get();
}

const std::string& Client::base_url() const { return state_->base_url; }

}  // namespace rota::http
