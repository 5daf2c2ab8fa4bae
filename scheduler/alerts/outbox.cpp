#include "scheduler/alerts/outbox.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace rota::alerts {
namespace {

constexpr std::int64_t max_listed = 100;
constexpr std::int64_t log_tail_bytes = 8192;

std::string log_tail(store::Connection& db, RunId run) {
  const auto listed = run == 0 ? std::nullopt : store::find_run(db, run);
  if (!listed) return {};
  const std::int64_t offset = std::max<std::int64_t>(listed->run.log_size - log_tail_bytes, 0);
  return last_lines(store::read_log(db, run, offset, log_tail_bytes).text);
}

store::DeliveryState state_after(Receipt::Verdict verdict) {
  if (verdict == Receipt::Verdict::delivered) return store::DeliveryState::delivered;
  return verdict == Receipt::Verdict::try_again ? store::DeliveryState::pending
                                                : store::DeliveryState::failed;
}

}  // namespace

Parcel pack_parcel(store::Connection& db, const std::string& channel, std::int64_t most) {
  Parcel parcel{.channel = channel};
  Message& message = parcel.message;
  const store::WaitingSummary summary = store::summarise_waiting(db, channel, most);
  parcel.last = summary.last;
  for (const auto& [event, count] : summary.counts) {
    message.counts.at(static_cast<std::size_t>(event)) = count;
  }
  for (store::Delivery& delivery : store::list_waiting(db, channel, parcel.last, max_listed)) {
    message.notices.push_back({delivery.id, std::move(delivery.alert), {}});
  }
  if (message.notices.empty()) return parcel;
  if (most <= max_listed) {
    for (Notice& notice : message.notices) notice.log = log_tail(db, notice.alert.run);
  }
  // The time keeps it unique across installations, and after a backup is restored.
  const Notice& first = message.notices.front();
  message.id = fmt::format("rota-{}-{}-{}", to_millis(first.alert.at), first.id, parcel.last);
  return parcel;
}

void record_receipt(store::Connection& db, const Parcel& parcel, const Receipt& receipt, Time now,
                    Time next_attempt) {
  const store::DeliveryState outcome = state_after(receipt.verdict);
  store::record_attempt(db, parcel.channel, parcel.last,
                        {outcome, receipt.error, now, next_attempt});
  if (outcome == store::DeliveryState::pending) {
    store::fail_raised_before(db, parcel.channel, now - give_up_after,
                              "given up after a day: " + receipt.error);
  }
  if (parcel.waiting > max_backlog) {
    store::fail_all_but_newest(
        db, parcel.channel, max_backlog,
        fmt::format("dropped: {} newer alerts wait for this channel", max_backlog));
  }
}

}  // namespace rota::alerts
