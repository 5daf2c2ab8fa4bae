#include "common/http/connection.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <cstring>
#include <deque>
#include <fstream>
#include <optional>
#include <vector>

#include "common/error.hpp"

namespace rota::http {

namespace asio = boost::asio;

struct TlsContext {
  explicit TlsContext(asio::ssl::context::method method) : context(method) {
    SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
    SSL_CTX_set_options(context.native_handle(), SSL_OP_NO_RENEGOTIATION);
    // Otherwise OpenSSL asks the terminal for the passphrase of an encrypted key.
    SSL_CTX_set_default_passwd_cb(context.native_handle(),
                                  [](char*, int, int, void*) { return 0; });
  }

  template <class Load>
  static void load(std::string_view what, const std::string& file, Load load_file) {
    if (!std::ifstream(file)) {
      throw Error(Cause::invalid, fmt::format("cannot read the {} \"{}\": {}", what, file,
                                              std::generic_category().message(errno)));
    }
    try {
      load_file();
    } catch (const boost::system::system_error& error) {
      throw Error(Cause::invalid, fmt::format("cannot use \"{}\" as the {} (unencrypted PEM): {}",
                                              file, what, error.code().message()));
    }
  }

  asio::ssl::context context;
};

std::shared_ptr<TlsContext> server_tls(const std::string& certificate, const std::string& key) {
  auto tls = std::make_shared<TlsContext>(asio::ssl::context::tls_server);
  TlsContext::load("TLS certificate", certificate,
                   [&] { tls->context.use_certificate_chain_file(certificate); });
  TlsContext::load("TLS key", key,
                   [&] { tls->context.use_private_key_file(key, asio::ssl::context::pem); });
  if (SSL_CTX_check_private_key(tls->context.native_handle()) != 1) {
    throw Error(Cause::invalid,
                fmt::format("the TLS key \"{}\" does not belong to \"{}\"", key, certificate));
  }
  return tls;
}

std::shared_ptr<TlsContext> client_tls(const std::string& ca_file) {
  auto tls = std::make_shared<TlsContext>(asio::ssl::context::tls_client);
  tls->context.set_verify_mode(asio::ssl::verify_peer);
  if (ca_file.empty()) {
    tls->context.set_default_verify_paths();
  } else {
    TlsContext::load("CA file", ca_file, [&] { tls->context.load_verify_file(ca_file); });
  }
  return tls;
}

struct Connection::Socket {
  using Tcp = asio::ip::tcp;
  using Executor = asio::io_context::executor_type;
  using Plain = asio::basic_stream_socket<Tcp, Executor>;
  using Clock = std::chrono::steady_clock;
  using Fault = boost::system::error_code;

  /// Wraps a step so that it keeps the connection alive, and is skipped once that is closed.
  template <class Step>
  auto then(Step step) {
    return [this, keep = owner.shared_from_this(), step = std::move(step)](const auto&... results) {
      if (!closed) step(results...);
    };
  }

  /// The one handler type of reads, writes and handshakes, so Asio's code is instantiated once.
  struct Completion {
    std::shared_ptr<Connection> keep;
    void (Socket::*step)(const Fault&, std::size_t);
    void operator()(const Fault& fault, std::size_t bytes = 0) const {
      if (!keep->socket_->closed) (keep->socket_.get()->*step)(fault, bytes);
    }
  };

  void dial(std::size_t index, const Fault& last_fault) {
    if (index == endpoints.size()) return owner.on_end(last_fault.message());
    const auto next = then([this, index](const Fault& fault) {
      if (fault) return dial(index + 1, fault);
      start(asio::ssl::stream_base::client);
    });
    const Tcp protocol = endpoints[index].protocol();
    Fault fault;
    plain.close(fault);
    // Asio's own sockets would leak into the processes that tasks start.
    const int descriptor = ::socket(protocol.family(), SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0) {
      fault.assign(errno, boost::system::system_category());
      asio::post(plain.get_executor(), [next, fault] { next(fault); });
      return;
    }
    plain.assign(protocol, descriptor);
    plain.async_connect(endpoints[index], next);
  }

  void start(asio::ssl::stream_base::handshake_type side) {
    Fault ignored;
    plain.set_option(Tcp::no_delay(true), ignored);
    if (!tls) return owner.on_ready();
    secure.emplace(plain, tls->context);
    if (side == asio::ssl::stream_base::client) {
      SSL_set1_host(secure->native_handle(), host.c_str());
      if (!host_is_address) SSL_set_tlsext_host_name(secure->native_handle(), host.c_str());
    }
    secure->async_handshake(side, Completion{owner.shared_from_this(), &Socket::on_handshake});
  }

  void on_handshake(const Fault& fault, std::size_t) {
    if (!fault) return owner.on_ready();
    const long verdict = SSL_get_verify_result(secure->native_handle());
    owner.on_end(verdict == X509_V_OK ? "the TLS handshake failed: " + fault.message()
                                      : fmt::format("its TLS certificate is not trusted: {}",
                                                    X509_verify_cert_error_string(verdict)));
  }

  void read() {
    if (reading || closed || input.size() == max_input) return;
    const std::size_t kept = input.size();
    if (kept > 0) std::memmove(buffer.data(), input.data(), kept);
    if (filled_buffer) buffer.resize(std::clamp<std::size_t>(buffer.size() * 2, 4096, max_input));
    input = {buffer.data(), kept};
    reading = true;
    const auto space = asio::buffer(buffer) + kept;
    Completion done{owner.shared_from_this(), &Socket::on_read};
    secure ? secure->async_read_some(space, std::move(done))
           : plain.async_read_some(space, std::move(done));
  }

  void on_read(const Fault& fault, std::size_t bytes) {
    reading = false;
    if (fault) {
      const bool orderly = fault == asio::error::eof || fault == asio::ssl::error::stream_truncated;
      return owner.on_end(orderly ? "" : fault.message());
    }
    input = {input.data(), input.size() + bytes};
    filled_buffer = input.data() + input.size() == buffer.data() + buffer.size();
    owner.on_input();
  }

  void write_front() {
    const std::string& bytes = output.front().bytes;
    const auto rest = asio::const_buffer(bytes.data(), bytes.size()) + front_written;
    Completion done{owner.shared_from_this(), &Socket::on_written};
    secure ? secure->async_write_some(rest, std::move(done))
           : plain.async_write_some(rest, std::move(done));
  }

  void on_written(const Fault& fault, std::size_t bytes) {
    if (fault) {
      // A peer that refuses an upload may have answered first, so a pending read has the last word.
      if (!reading) owner.on_end(fault.message());
      return;
    }
    front_written += bytes;
    if (front_written < output.front().bytes.size()) return write_front();
    const auto written = std::move(output.front().written);
    output.pop_front();
    front_written = 0;
    output.empty() ? owner.on_drained() : write_front();
    if (written) written();
  }

  void arm_timer() {
    timer.expires_at(deadline);
    timer_armed = true;
    timer.async_wait(then([this](const Fault& fault) {
      if (fault) return;
      timer_armed = false;
      Clock::now() < deadline ? arm_timer() : owner.on_deadline();
    }));
  }

  struct Output {
    std::string bytes;
    std::function<void()> written;
  };

  Connection& owner;
  std::shared_ptr<TlsContext> tls;
  Plain plain;
  asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor> timer;
  std::optional<asio::ssl::stream<Plain&>> secure;
  Clock::time_point deadline;
  std::string host;
  std::vector<Tcp::endpoint> endpoints;
  std::vector<char> buffer;
  std::string_view input;
  std::deque<Output> output;
  std::size_t front_written = 0;
  bool host_is_address = false;
  bool filled_buffer = true;
  bool reading = false;
  bool timer_armed = false;
  bool closed = false;
};

Connection::Connection(Loop& loop, std::shared_ptr<TlsContext> tls)
    : socket_(new Socket{*this, std::move(tls), Socket::Plain(loop.context()),
                         decltype(Socket::timer)(loop.context())}) {}

Connection::~Connection() = default;

void Connection::adopt(int descriptor, bool ipv6) {
  socket_->plain.assign(ipv6 ? Socket::Tcp::v6() : Socket::Tcp::v4(), descriptor);
  socket_->start(asio::ssl::stream_base::server);
}

void Connection::connect(const std::string& host, const std::string& port) {
  Socket& socket = *socket_;
  socket.host = host;
  Socket::Fault not_numeric;
  const auto address = asio::ip::make_address(host, not_numeric);
  if (!not_numeric) {
    socket.host_is_address = true;
    socket.endpoints.emplace_back(address, std::stoi(port));
    return socket.dial(0, {});
  }
  auto resolver = std::make_shared<Socket::Tcp::resolver>(socket.plain.get_executor());
  resolver->async_resolve(
      host, port, Socket::Tcp::resolver::numeric_service,
      socket.then([this, resolver](const Socket::Fault& fault, const auto& results) {
        for (const auto& result : results) socket_->endpoints.push_back(result.endpoint());
        socket_->dial(0, fault);
      }));
}

void Connection::close() {
  if (std::exchange(socket_->closed, true)) return;
  const auto keep = shared_from_this();
  Socket::Fault ignored;
  socket_->plain.close(ignored);
  socket_->timer.cancel();
  for (Socket::Output& output : socket_->output) output.written = nullptr;
  on_closed();
}

bool Connection::is_closed() const { return socket_->closed; }

void Connection::read() { socket_->read(); }

std::string_view& Connection::input() { return socket_->input; }

void Connection::write(std::string bytes, std::function<void()> written) {
  if (socket_->closed) return;
  socket_->output.push_back({std::move(bytes), std::move(written)});
  if (socket_->output.size() == 1) socket_->write_front();
}

void Connection::write_message(std::string head, std::string body) {
  if (body.size() <= 32768) return write(std::move(head.append(body)));
  write(std::move(head));
  write(std::move(body));
}

bool Connection::is_writing() const { return !socket_->output.empty(); }

void Connection::shut_down_writing() {
  Socket::Fault ignored;
  socket_->plain.shutdown(asio::socket_base::shutdown_send, ignored);
}

void Connection::expire_after(Duration delay) {
  if (socket_->closed) return;
  socket_->deadline = Socket::Clock::now() + delay;
  if (!socket_->timer_armed || socket_->deadline < socket_->timer.expiry()) socket_->arm_timer();
}

void Connection::never_expire() { expire_after(std::chrono::years(100)); }

bool Connection::is_quiet() {
  char byte = 0;
  return socket_->input.empty() &&
         ::recv(socket_->plain.native_handle(), &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0 &&
         errno == EAGAIN;
}

}  // namespace rota::http
