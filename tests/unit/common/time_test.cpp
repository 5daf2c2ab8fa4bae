#include "common/time.hpp"

#include "tests/support/catch.hpp"

namespace rota {

TEST_CASE("durations are read and written in the same units") {
  CHECK(parse_duration("500ms") == 500ms);
  CHECK(parse_duration("1h30m") == 90min);
  CHECK(parse_duration("30d") == 720h);
  CHECK(format_duration(90s) == "1m30s");
  CHECK(format_duration(0s) == "0s");
  CHECK(parse_duration(format_duration(49h + 1ms)) == 49h + 1ms);
}

TEST_CASE("a bad duration is refused with an example") {
  const auto* text = GENERATE("", "5", "s", "-5s", "1.5h", "5 s", "1m1h", "1s1s", "5x");
  CHECK_THROWS_WITH(parse_duration(text), mentions("such as 500ms"));
}

TEST_CASE("a duration past the limit does not overflow") {
  CHECK_THROWS_WITH(parse_duration("99999999999999999999999d"), mentions("100 years"));
  CHECK_THROWS_WITH(parse_duration("36525d1ms"), mentions("100 years"));
}

TEST_CASE("times are read with any offset and written in UTC") {
  CHECK(format_time(parse_time("2027-03-01T17:30:00+08:00")) == "2027-03-01T09:30:00Z");
  CHECK(format_time(parse_time("2027-03-01t09:30:00.123456z")) == "2027-03-01T09:30:00.123Z");
  CHECK(format_time(parse_time("9999-12-31T23:59:59Z")) == "9999-12-31T23:59:59Z");
  CHECK_THROWS_WITH(parse_time("2027-03-01T09:30:00"), mentions("RFC 3339"));
  CHECK_THROWS_WITH(parse_time("2027-02-30T09:30:00Z"), mentions("RFC 3339"));
}

}  // namespace rota
