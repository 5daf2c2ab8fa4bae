#include "scheduler/alerts/pace.hpp"

#include <vector>

#include "tests/support/catch.hpp"

namespace rota::alerts {
namespace {

constexpr Tick pace_start{1h};

/// When a channel that always has something waiting is called, over an hour.
std::vector<Tick> busiest_calls(Kind kind, const Receipt& receipt) {
  Pace pace;
  std::vector<Tick> calls;
  for (Tick now = pace_start; now < pace_start + 1h; now = pace.next_alert()) {
    calls.push_back(now);
    pace.called(kind, receipt, now, 0);
  }
  return calls;
}

}  // namespace

TEST_CASE("no minute holds more calls than the service allows") {
  const auto [kind, limit] = GENERATE(table<Kind, std::size_t>(
      {{Kind::dingtalk, 20}, {Kind::wecom, 20}, {Kind::slack, 60}, {Kind::feishu, 100}}));
  const auto calls = busiest_calls(kind, {Receipt::Verdict::rejected});
  REQUIRE(calls.size() > limit);
  Duration shortest = 1h;
  for (std::size_t i = limit; i < calls.size(); ++i) {
    shortest = std::min(shortest, calls[i] - calls[i - limit]);
  }
  CHECK(shortest >= 1min);
}

TEST_CASE("people get ten messages at once, and then two a minute") {
  const auto calls = busiest_calls(Kind::slack, {});
  CHECK(calls[9] == pace_start + 9s);
  CHECK(calls[10] == pace_start + 30s);
  CHECK(calls.size() == 129);
}

TEST_CASE("alerts share a message when they are many or the allowance is low") {
  Pace pace;
  CHECK_FALSE(pace.should_combine(5, pace_start));
  CHECK(pace.should_combine(6, pace_start));
  for (int i = 0; i < 9; ++i) pace.called(Kind::email, {}, pace_start, 0);
  CHECK_FALSE(pace.should_combine(1, pace_start));
  CHECK(pace.should_combine(2, pace_start));
  CHECK_FALSE(pace.should_combine(5, pace_start + 5min));
}

TEST_CASE("the back-off doubles up to five minutes") {
  const auto calls = busiest_calls(Kind::webhook, {Receipt::Verdict::try_again});
  CHECK(calls[1] - calls[0] == 1s);
  CHECK(calls[4] - calls[3] == 8s);
  CHECK(calls.back() - calls[calls.size() - 2] == 5min);
}

TEST_CASE("a service's own pause is kept until the channel is edited") {
  Pace pace;
  pace.called(Kind::slack, {Receipt::Verdict::try_again, "HTTP 429", 30s}, pace_start, 0.5);
  CHECK(pace.next_alert() == pace_start + 30s);
  pace.forgive();
  CHECK(pace.next_alert() == pace_start + 1s);
}

}  // namespace rota::alerts
