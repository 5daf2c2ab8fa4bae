#include "scheduler/api/access/cookies.hpp"

#include "tests/support/catch.hpp"

namespace rota::api {

TEST_CASE("a cookie is found by its whole name") {
  CHECK(cookie_value("token=a", "token") == "a");
  CHECK(cookie_value("theme=dark;token=a=b; lang=zh", "token") == "a=b");
  CHECK(cookie_value("my_token=x; token2=y; token=a; token=b", "token") == "a");
  CHECK(cookie_value("next=/login?token=x; token=a", "token") == "a");
  CHECK(cookie_value("my_token=x; token; ;", "token").empty());
  CHECK(cookie_value("", "token").empty());
}

}  // namespace rota::api
