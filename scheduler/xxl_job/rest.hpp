#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "common/http/message.hpp"

namespace rota::xxl_job {

using Json = nlohmann::json;

/// Rota's own REST API, as some caller may use it. Paths leave out `/api/v1`. Every member blocks,
/// and throws the Error that the API reports.
class Rest {
 public:
  /// Adds the caller's credentials and `/api/v1`, and waits for the response.
  using Transport = std::function<http::Response(http::Request)>;

  explicit Rest(Transport transport) : transport_(std::move(transport)) {}

  http::Response call(http::Request request) const;
  Json get(const std::string& path) const;
  /// A null body is left out.
  Json send(const std::string& method, const std::string& path, const Json& body,
            const http::Fields& headers = {}) const;
  /// Visits the items of a list, across its pages, for as long as `visit` returns true.
  void each(const std::string& path, const std::function<bool(Json&)>& visit) const;
  Json all(const std::string& path) const;

 private:
  Transport transport_;
};

/// The member as text, or empty if it is absent or null.
std::string text_in(const Json& object, const std::string& key);
/// Invalid UTF-8 becomes U+FFFD.
std::string to_text(const Json& json);

}  // namespace rota::xxl_job
