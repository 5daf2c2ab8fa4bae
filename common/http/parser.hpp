#pragma once

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/version.hpp>

#include "common/http/message.hpp"

namespace rota::http {

inline constexpr std::size_t max_head_bytes = 32768;

/// Has Beast parse straight into a Request or a Response, which saves a copy of every header.
template <class Message>
class Parser final : public boost::beast::http::basic_parser<std::is_same_v<Message, Request>> {
 public:
  Parser() {
    this->header_limit(max_head_bytes);
    this->body_limit(boost::none);
    message.headers.reserve(8);
  }

  Message message;
  int version = 11;

 private:
  using Text = boost::beast::string_view;
  using Fault = boost::beast::error_code;

  void on_request_impl(boost::beast::http::verb, Text method, Text target, int number,
                       Fault&) override {
    version = number;
    if constexpr (std::is_same_v<Message, Request>) {
      message.method = method;
      message.target = target;
    }
  }
  void on_response_impl([[maybe_unused]] int status, Text, int, Fault&) override {
    if constexpr (std::is_same_v<Message, Response>) message.status = status;
  }
  void on_field_impl(boost::beast::http::field, Text name, Text value, Fault&) override {
    if (in_head_) message.headers.emplace_back(name, value);
  }
#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(boost::beast::http::field, Text, Text, Fault&) override {}
#endif
  void on_header_impl(Fault&) override { in_head_ = false; }
  void on_body_init_impl(const boost::optional<std::uint64_t>& length, Fault&) override {
    // The length is only the peer's claim, so it gets little memory in advance.
    message.body.reserve(std::min<std::uint64_t>(length.value_or(0), 65536));
  }
  std::size_t on_body_impl(Text piece, Fault&) override {
    message.body.append(piece.data(), piece.size());
    return piece.size();
  }
  void on_chunk_header_impl(std::uint64_t, Text, Fault&) override {}
  std::size_t on_chunk_body_impl(std::uint64_t, Text piece, Fault& fault) override {
    return on_body_impl(piece, fault);
  }
  void on_finish_impl(Fault&) override {}

  bool in_head_ = true;
};

}  // namespace rota::http
