#include "scheduler/alerts/pace.hpp"

#include <algorithm>

namespace rota::alerts {
namespace {

constexpr std::int64_t allowance = 10;
constexpr Duration regain_every = 30s;
constexpr std::int64_t max_one_by_one = 5;
constexpr Duration max_backoff = 5min;

/// The least time between the end of one call and the start of the next.
Duration spacing_of(Kind kind) {
  switch (kind) {
    case Kind::dingtalk:
    case Kind::wecom:
      return 3100ms;  // 20 a minute.
    case Kind::feishu:
      return 650ms;  // 100 a minute.
    case Kind::slack:
    case Kind::email:
      return 1s;
    case Kind::webhook:
      break;
  }
  return 50ms;
}

}  // namespace

Tick Pace::next_alert() const {
  return std::max({next_call_, retry_at_, rested_at_ - (allowance - 1) * regain_every});
}

bool Pace::should_combine(std::int64_t waiting, Tick now) const {
  const Duration owed = std::max(rested_at_ - now, Duration{});
  const std::int64_t left = (allowance * regain_every - owed) / regain_every;
  return waiting > std::clamp<std::int64_t>(left, 1, max_one_by_one);
}

void Pace::called(Kind kind, const Receipt& receipt, Tick now, double jitter) {
  next_call_ = now + spacing_of(kind);
  if (receipt.verdict == Receipt::Verdict::try_again) {
    const Duration backoff = std::min<Duration>(1s * (1 << std::min(failures_++, 10)), max_backoff);
    const auto jittered = std::chrono::duration_cast<Duration>(backoff * (1 - jitter / 4));
    retry_at_ = now + std::max(jittered, receipt.retry_after);
    return;
  }
  forgive();
  if (kind != Kind::webhook && receipt.verdict == Receipt::Verdict::delivered) {
    rested_at_ = std::min(std::max(rested_at_, now) + regain_every, now + allowance * regain_every);
  }
}

void Pace::forgive() {
  failures_ = 0;
  retry_at_ = {};
}

}  // namespace rota::alerts
