#include "scheduler/api/access/cookies.hpp"

#include <algorithm>

namespace rota::api {

std::string_view cookie_value(std::string_view cookies, std::string_view name) {
  while (!cookies.empty()) {
    std::string_view cookie = cookies.substr(0, cookies.find(';'));
    cookies.remove_prefix(std::min(cookies.size(), cookie.size() + 1));
    cookie.remove_prefix(std::min(cookie.size(), cookie.find_first_not_of(' ')));
    const auto equals = cookie.find('=');
    if (equals == name.size() && cookie.starts_with(name)) return cookie.substr(equals + 1);
  }
  return {};
}

}  // namespace rota::api
