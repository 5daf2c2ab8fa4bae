#pragma once

#include <curl/curl.h>

#include <memory>
#include <stop_token>
#include <string>

namespace rota::executor {

/// libcurl's handles for one request after another. Their connections go to a later session when
/// this one ends, but a request is never sent twice. Members throw std::runtime_error.
class CurlSession {
 public:
  CurlSession();
  CurlSession(const CurlSession&) = delete;
  CurlSession& operator=(const CurlSession&) = delete;
  ~CurlSession();

  /// Call it before each request's options.
  void reset();
  template <class Value>
  void set(CURLoption option, Value value) {
    require(::curl_easy_setopt(easy(), option, value));
  }
  void add_header(const std::string& line);
  /// Blocks until the response is complete, or a stop is requested.
  void perform(const std::stop_token& stop);
  template <class Value>
  Value info(CURLINFO which) const {
    Value value{};
    ::curl_easy_getinfo(easy(), which, &value);
    return value;
  }

 private:
  struct Handles;

  static void require(CURLcode code);
  CURL* easy() const;

  std::unique_ptr<Handles> handles_;
};

}  // namespace rota::executor
