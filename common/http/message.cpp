#include "common/http/message.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/beast/core/string.hpp>
#include <boost/beast/http/status.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "common/json_reader.hpp"
#include "common/json_writer.hpp"
#include "common/text.hpp"

namespace rota::http {
namespace {

std::string_view find_header(const Fields& headers, std::string_view name) {
  for (const auto& header : headers) {
    if (same_name(header.first, name)) return header.second;
  }
  return {};
}

/// Only escapes are checked: browsers and curl leave characters such as `[` and `|` as they are.
std::string url_decode(std::string_view text, bool plus_is_space) {
  if (text.find_first_of("%+") == std::string_view::npos) return std::string(text);
  const auto escaped = boost::urls::make_pct_string_view(text);
  if (!escaped) {
    throw Error(Cause::invalid,
                Phrase("bad_percent_escape",
                       "a % is not followed by two hexadecimal digits; write it as %25"));
  }
  boost::urls::encoding_opts options;
  options.space_as_plus = plus_is_space;
  return escaped->decode(options);
}

/// Turns `http://HOST/PATH`, as sent to a proxy, into `/PATH` and a Host header.
void to_origin_form(Request& request) {
  using boost::urls::scheme;
  std::string& target = request.target;
  const std::size_t path =
      std::min(target.size(), target.find_first_of("/?", target.find("//") + 2));
  const auto origin = boost::urls::parse_uri(std::string_view(target).substr(0, path));
  if (!origin || (origin->scheme_id() != scheme::http && origin->scheme_id() != scheme::https) ||
      origin->encoded_host().empty()) {
    throw Error(Cause::invalid, Phrase("bad_request_path", "the request path must start with /"));
  }
  std::erase_if(request.headers,
                [](const auto& header) { return same_name(header.first, "Host"); });
  request.headers.emplace_back("Host", std::string(origin->encoded_host_and_port()));
  target.erase(0, path);
  if (!target.starts_with('/')) target.insert(0, "/");
}

Cause cause_of(int status) {
  for (const Cause cause :
       {Cause::unauthenticated, Cause::forbidden, Cause::not_found, Cause::conflict, Cause::stale,
        Cause::too_large, Cause::overloaded, Cause::internal}) {
    if (static_cast<int>(cause) == status) return cause;
  }
  return status > 500 ? Cause::unavailable : Cause::invalid;
}

}  // namespace

bool same_name(std::string_view a, std::string_view b) { return boost::beast::iequals(a, b); }

std::string_view Request::header(std::string_view name) const { return find_header(headers, name); }

std::optional<std::string_view> Request::parameter(std::string_view name) const {
  for (const auto& field : query) {
    if (field.first == name) return field.second;
  }
  return std::nullopt;
}

std::string_view Request::bearer_token() const {
  constexpr std::string_view scheme = "Bearer ";
  const std::string_view value = header("Authorization");
  if (!same_name(value.substr(0, scheme.size()), scheme)) return {};
  return value.substr(std::min(value.size(), value.find_first_not_of(' ', scheme.size())));
}

void Request::parse_target() {
  if (!target.starts_with('/')) to_origin_form(*this);
  const std::string_view whole = target;
  const std::string_view raw_path = whole.substr(0, whole.find('?'));
  path = url_decode(raw_path, false);
  segments.clear();
  segments.reserve(8);
  for (const std::string_view segment : split_at(raw_path, '/')) {
    if (!segment.empty()) segments.push_back(url_decode(segment, false));
  }
  query = parse_form(whole.substr(std::min(whole.size(), raw_path.size() + 1)));
}

std::string_view Response::header(std::string_view name) const {
  return find_header(headers, name);
}

std::string_view reason_phrase(int status) {
  return boost::beast::http::obsolete_reason(boost::beast::http::int_to_status(status));
}

Response json_response(std::string body, int status) {
  return {status, {{"Content-Type", "application/json"}}, std::move(body)};
}

Response problem_response(int status, const Phrase& phrase, const std::string& field) {
  JsonWriter json;
  json.begin_object().field("title", reason_phrase(status)).field("status", status);
  json.field("detail", field.empty() ? phrase.text : field + ": " + phrase.text);
  if (!phrase.code.empty()) json.field("code", phrase.code).field("arguments", phrase.arguments);
  json.field_if_set("field", field).end_object();
  Response response{status, {{"Content-Type", "application/problem+json"}}, json.take()};
  if (status == 429 || status == 503) response.headers.emplace_back("Retry-After", "1");
  return response;
}

Response problem_response(const Error& error) {
  return problem_response(static_cast<int>(error.cause()), error.phrase(), error.field());
}

Error response_error(const Response& response) {
  const Cause cause = cause_of(response.status);
  try {
    JsonDocument document;
    const JsonValue problem = document.parse(response.body);
    std::string_view detail = problem.at("detail").view();
    const auto named = problem.find("field");
    const std::string field(named ? named->view() : "");
    if (named && detail.starts_with(field + ": ")) detail.remove_prefix(field.size() + 2);
    Phrase phrase = Phrase::verbatim(std::string(detail));
    if (const auto code = problem.find("code")) phrase.code = code->view();
    if (const auto arguments = problem.find("arguments")) {
      arguments->each_member([&](std::string_view name, JsonValue value) {
        set_value(phrase.arguments, std::string(name), std::string(value.view()));
      });
    }
    return {cause, std::move(phrase), field};
  } catch (const Error&) {
    return {cause, fmt::format("the server answered HTTP {} {}", response.status,
                               reason_phrase(response.status))};
  }
}

std::string url_encode(std::string_view text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

Fields parse_form(std::string_view text) {
  constexpr std::ptrdiff_t max_fields = 10000;
  if (std::ranges::count(text, '&') >= max_fields) {
    throw Error(Cause::too_large, Phrase("too_many_form_fields",
                                         "a form may have {limit} fields at most", max_fields));
  }
  Fields fields;
  if (text.empty()) return fields;
  for (const std::string_view pair : split_at(text, '&')) {
    if (pair.empty()) continue;
    const std::string_view name = pair.substr(0, pair.find('='));
    const std::string_view value = pair.substr(std::min(pair.size(), name.size() + 1));
    fields.emplace_back(url_decode(name, true), url_decode(value, true));
  }
  return fields;
}

}  // namespace rota::http
