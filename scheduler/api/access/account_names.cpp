#include "scheduler/api/access/account_names.hpp"

#include <algorithm>
#include <cctype>

#include "common/error.hpp"

namespace rota::api {

void check_account_name(std::string_view name) {
  const auto alphanumeric = [](unsigned char c) { return c < 128 && std::isalnum(c) != 0; };
  const auto allowed = [&](char c) {
    return alphanumeric(c) || std::string_view("._-@+").find(c) != std::string_view::npos;
  };
  if (name.empty() || name.size() > 128 || !alphanumeric(name.front()) ||
      !std::all_of(name.begin(), name.end(), allowed)) {
    throw Error(
        Cause::invalid,
        Phrase("bad_account_name",
               "must be 1 to 128 letters, digits and . _ - @ +, and start with a letter or digit"),
        "name");
  }
}

}  // namespace rota::api
