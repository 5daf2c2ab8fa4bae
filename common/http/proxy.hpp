#pragma once

#include <optional>
#include <string>

namespace rota::http {

struct Proxy {
  std::string host;
  std::string port;
  /// The value of `Proxy-Authorization`, or empty.
  std::string authorization;
};

/// The proxy that `https_proxy` or `http_proxy` names for a host, unless the host is this machine
/// or `no_proxy` lists it. Throws an Error that names a variable that is unusable.
std::optional<Proxy> proxy_from_environment(const std::string& host, bool secure);

}  // namespace rota::http
