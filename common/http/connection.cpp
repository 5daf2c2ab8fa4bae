#include "common/http/connection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

namespace rota::http {
namespace {

asio::ssl::context tls_context(asio::ssl::context::method method) {
  asio::ssl::context tls(method);
  SSL_CTX_set_min_proto_version(tls.native_handle(), TLS1_2_VERSION);
  SSL_CTX_set_options(tls.native_handle(), SSL_OP_NO_RENEGOTIATION);
  // Otherwise OpenSSL asks the terminal for the passphrase of an encrypted key.
  SSL_CTX_set_default_passwd_cb(tls.native_handle(), [](char*, int, int, void*) { return 0; });
  return tls;
}

void load_pem(std::string_view what, const std::string& file, const std::function<void()>& load) {
  if (!std::ifstream(file)) {
    throw Error(Cause::invalid, fmt::format("cannot read the {} \"{}\": {}", what, file,
                                            std::generic_category().message(errno)));
  }
  try {
    load();
  } catch (const boost::system::system_error& error) {
    throw Error(Cause::invalid, fmt::format("cannot use \"{}\" as the {} (unencrypted PEM): {}",
                                            file, what, error.code().message()));
  }
}

}  // namespace

bool is_end_of_input(const Fault& fault) {
  return fault == asio::error::eof || fault == asio::ssl::error::stream_truncated ||
         fault == beast::http::error::end_of_stream || fault == beast::http::error::partial_message;
}

bool is_malformed(const Fault& fault) {
  return fault.category() == Fault(beast::http::error::bad_method).category() &&
         !is_end_of_input(fault);
}

bool has_valid_port(const boost::urls::authority_view& authority) {
  return authority.port() == std::to_string(authority.port_number());
}

void append_headers(std::string& head, const Fields& headers) {
  for (const auto& [name, value] : headers) {
    if (same_name(name, "Content-Length") || same_name(name, "Transfer-Encoding") ||
        same_name(name, "Connection") || same_name(name, "Expect") || same_name(name, "Date")) {
      continue;
    }
    const auto start = std::ssize(head);
    head.append(name).append(": ").append(value);
    // A line break would start a header of the text's choosing.
    const auto breaks_line = [](char c) { return c == '\r' || c == '\n' || c == 0; };
    std::replace_if(head.begin() + start, head.end(), breaks_line, ' ');
    head.append("\r\n");
  }
}

asio::ssl::context server_tls(const std::string& certificate, const std::string& key) {
  auto tls = tls_context(asio::ssl::context::tls_server);
  load_pem("TLS certificate", certificate, [&] { tls.use_certificate_chain_file(certificate); });
  load_pem("TLS key", key, [&] { tls.use_private_key_file(key, asio::ssl::context::pem); });
  if (SSL_CTX_check_private_key(tls.native_handle()) != 1) {
    throw Error(Cause::invalid,
                fmt::format("the TLS key \"{}\" does not belong to \"{}\"", key, certificate));
  }
  return tls;
}

asio::ssl::context client_tls(const std::string& ca_file) {
  auto tls = tls_context(asio::ssl::context::tls_client);
  tls.set_verify_mode(asio::ssl::verify_peer);
  if (ca_file.empty()) {
    tls.set_default_verify_paths();
  } else {
    load_pem("CA file", ca_file, [&] { tls.load_verify_file(ca_file); });
  }
  return tls;
}

void Connection::close() {
  if (std::exchange(closed_, true)) return;
  Fault ignored;
  socket_.close(ignored);
  timer_.cancel();
  wake();
  on_closed();
}

void Connection::expire_after(Duration delay) {
  if (closed_) return;
  deadline_ = Clock::now() + std::min<Duration>(delay, std::chrono::years(100));
  if (!timer_armed_ || deadline_ < timer_.expiry()) arm_timer();
}

void Connection::arm_timer() {
  timer_.expires_at(deadline_);
  timer_armed_ = true;
  timer_.async_wait([this, keep = shared_from_this()](const Fault& fault) {
    if (fault || closed_) return;
    timer_armed_ = false;
    Clock::now() < deadline_ ? arm_timer() : on_deadline();
  });
}

}  // namespace rota::http
