#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/error.hpp"

namespace rota::http {

using Fields = std::vector<std::pair<std::string, std::string>>;

struct Request {
  std::string method = "GET";
  /// The path and query as they are on the wire.
  std::string target = "/";
  Fields headers;
  std::string body;

  // Filled in by the server, or by parse_target().
  std::string path;
  std::vector<std::string> segments;
  Fields query;
  /// The client's IP address.
  std::string peer;
  bool secure = false;

  /// Empty when absent. Names match in any letter case.
  std::string_view header(std::string_view name) const;
  std::optional<std::string_view> parameter(std::string_view name) const;
  /// The token of `Authorization: Bearer TOKEN`, or empty.
  std::string_view bearer_token() const;
  /// Decodes `target` into `path`, `segments` and `query`. One that is a whole URL is first split
  /// into a path and a Host header. Throws Error.
  void parse_target();
};

struct Response {
  int status = 200;
  Fields headers;
  std::string body;

  std::string_view header(std::string_view name) const;
};

/// Whether two header names are the same, in any letter case.
bool same_name(std::string_view a, std::string_view b);

/// Such as "Not Found".
std::string_view reason_phrase(int status);

Response json_response(std::string body, int status = 200);
/// `application/problem+json` with `title`, `status`, `detail`, `code`, `arguments` and, if there
/// is one, `field`. Words that are not Rota's own have no `code` and no `arguments`.
Response problem_response(const Error& error);
/// For a status that is no Cause.
Response problem_response(int status, const Phrase& phrase, const std::string& field = {});
/// The Error that a problem response reports, or one that describes any other failed response.
Error response_error(const Response& response);

/// Percent-encodes one path segment or query value.
std::string url_encode(std::string_view text);
/// Decodes `a=1&b=2`, as in a query or a form. Throws Error.
Fields parse_form(std::string_view text);

}  // namespace rota::http
