#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/http/message.hpp"

// HTTP/1.1 as bytes, without I/O. Private to the server and the client.

namespace rota::http {

/// Reads one message after another.
class Parser {
 public:
  static constexpr std::size_t max_head_bytes = 32768;

  enum class Step : std::uint8_t { need_more, head, complete, head_too_large, malformed };

  Parser();
  ~Parser();

  /// Starts a message, which is stored in the argument as it arrives.
  void expect(Request& request);
  void expect(Response& response, bool has_body);

  /// Removes what it has used from the front of `input`. It stops after the head, once.
  Step feed(std::string_view& input);
  /// The peer has closed. True if that completes the message.
  bool finish();

  // Known after the head.
  bool keep_alive() const;
  bool is_http_1_0() const;
  std::optional<std::uint64_t> content_length() const;

  /// Why the message is malformed.
  std::string fault() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

std::string_view reason_phrase(int status);

/// Appends header lines, except those about framing, which are the connection's business.
void append_headers(std::string& out, const Fields& headers);

}  // namespace rota::http
