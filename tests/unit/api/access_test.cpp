#include "scheduler/api/access/secrets.hpp"
#include "scheduler/api/access/throttle.hpp"
#include "tests/support/catch.hpp"

namespace rota::api {

TEST_CASE("a throttle allows a burst, and then one attempt for each interval") {
  Throttle throttle(3, 10s);
  const Tick start;
  for (int i = 0; i < 3; ++i) CHECK(throttle.attempt("kim", start) == 0s);
  CHECK(throttle.attempt("kim", start + 4s) == 6s);
  CHECK(throttle.attempt("lee", start + 4s) == 0s);
  CHECK(throttle.attempt("kim", start + 10s) == 0s);
  CHECK(throttle.attempt("kim", start + 10s) == 10s);
  throttle.forgive("kim");
  CHECK(throttle.attempt("kim", start + 10s) == 0s);
}

TEST_CASE("a flood of other keys does not clear a throttled one") {
  Throttle throttle(1, 1min);
  const Tick start;
  throttle.attempt("kim", start);
  for (int i = 0; i < 5000; ++i) throttle.attempt(std::to_string(i), start + 1s);
  CHECK(throttle.attempt("kim", start + 2s) == 58s);
}

TEST_CASE("a password matches only its own salted hash") {
  const std::string hash = hash_password("correct horse");
  CHECK(password_matches("correct horse", hash));
  CHECK_FALSE(password_matches("correct horsE", hash));
  CHECK_FALSE(password_matches("", ""));
  CHECK(hash != hash_password("correct horse"));
}

}  // namespace rota::api
