#include "common/http/wire.hpp"

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/error.hpp>
#include <boost/beast/http/status.hpp>
#include <boost/version.hpp>

namespace rota::http {
namespace {

namespace beast = boost::beast;

/// Has Beast parse straight into our own structs.
template <class Message>
class MessageReader final : public beast::http::basic_parser<std::is_same_v<Message, Request>> {
 public:
  explicit MessageReader(Message& message) : message_(&message) {
    this->header_limit(Parser::max_head_bytes);
    this->body_limit(boost::none);
    message.headers.reserve(8);
  }

  int version = 11;

 private:
  using Text = beast::string_view;
  using Fault = beast::error_code;

  void on_request_impl(beast::http::verb, Text method, Text target, int number, Fault&) override {
    version = number;
    if constexpr (std::is_same_v<Message, Request>) {
      message_->method.assign(method.data(), method.size());
      message_->target.assign(target.data(), target.size());
    }
  }

  void on_response_impl([[maybe_unused]] int status, Text, int number, Fault&) override {
    version = number;
    if constexpr (std::is_same_v<Message, Response>) message_->status = status;
  }

  void on_field_impl(beast::http::field, Text name, Text value, Fault&) override {
    if (in_head_) message_->headers.emplace_back(name, value);
  }

#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(beast::http::field, Text, Text, Fault&) override {}
#endif

  void on_header_impl(Fault&) override { in_head_ = false; }

  void on_body_init_impl(const boost::optional<std::uint64_t>& length, Fault&) override {
    // The length is only the peer's claim, so it gets little memory in advance.
    message_->body.reserve(std::min<std::uint64_t>(length.value_or(0), 65536));
  }

  std::size_t on_body_impl(Text piece, Fault&) override {
    message_->body.append(piece.data(), piece.size());
    return piece.size();
  }

  void on_chunk_header_impl(std::uint64_t, Text, Fault&) override {}

  std::size_t on_chunk_body_impl(std::uint64_t, Text piece, Fault& fault) override {
    return on_body_impl(piece, fault);
  }

  void on_finish_impl(Fault&) override {}

  Message* message_;
  bool in_head_ = true;
};

}  // namespace

struct Parser::State {
  template <class Visit>
  auto with_reader(Visit visit) {
    return request ? visit(*request) : visit(*response);
  }

  template <class Reader>
  Step feed(Reader& reader, std::string_view& input) {
    const bool in_head = !reader.is_header_done();
    while (!reader.is_done()) {
      if (input.empty()) return Step::need_more;
      fault = {};
      const std::size_t used = reader.put(boost::asio::buffer(input.data(), input.size()), fault);
      input.remove_prefix(used);
      if (in_head) head_bytes += used;
      if (head_bytes > max_head_bytes || fault == beast::http::error::header_limit) {
        return Step::head_too_large;
      }
      if (fault == beast::http::error::need_more) {
        return input.size() > max_head_bytes ? Step::head_too_large : Step::need_more;
      }
      if (fault) return Step::malformed;
      if (in_head && reader.is_header_done()) return Step::head;
    }
    return Step::complete;
  }

  std::optional<MessageReader<Request>> request;
  std::optional<MessageReader<Response>> response;
  std::size_t head_bytes = 0;
  beast::error_code fault;
};

Parser::Parser() : state_(std::make_unique<State>()) {}

Parser::~Parser() = default;

void Parser::expect(Request& request) {
  state_->request.emplace(request);
  state_->head_bytes = 0;
}

void Parser::expect(Response& response, bool has_body) {
  state_->response.emplace(response).skip(!has_body);
  state_->head_bytes = 0;
}

Parser::Step Parser::feed(std::string_view& input) {
  return state_->with_reader([&](auto& reader) { return state_->feed(reader, input); });
}

bool Parser::finish() {
  return state_->with_reader([](auto& reader) {
    if (!reader.is_header_done()) return false;
    beast::error_code fault;
    reader.put_eof(fault);
    return !fault;
  });
}

bool Parser::keep_alive() const {
  return state_->with_reader([](auto& reader) { return reader.keep_alive(); });
}

bool Parser::is_http_1_0() const {
  return state_->with_reader([](auto& reader) { return reader.version == 10; });
}

std::optional<std::uint64_t> Parser::content_length() const {
  const auto length = state_->with_reader([](auto& reader) { return reader.content_length(); });
  return length ? std::optional(*length) : std::nullopt;
}

std::string Parser::fault() const { return state_->fault.message(); }

std::string_view reason_phrase(int status) {
  const auto reason = beast::http::obsolete_reason(beast::http::int_to_status(status));
  return {reason.data(), reason.size()};
}

void append_headers(std::string& out, const Fields& headers) {
  for (const auto& [name, value] : headers) {
    if (same_name(name, "Content-Length") || same_name(name, "Transfer-Encoding") ||
        same_name(name, "Connection") || same_name(name, "Expect")) {
      continue;
    }
    const auto start = static_cast<std::ptrdiff_t>(out.size());
    out.append(name).append(": ").append(value);
    // A line break in a value would start a header of the value's choosing.
    std::replace_if(
        out.begin() + start, out.end(), [](char c) { return c == '\r' || c == '\n' || c == 0; },
        ' ');
    out.append("\r\n");
  }
}

}  // namespace rota::http
