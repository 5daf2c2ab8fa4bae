#include "scheduler/alerts/outbox.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.hpp"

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

Packing plan_packing(Kind kind, store::WaitingCounts waiting, bool combine) {
  if (kind != Kind::webhook) {
    if (combine) return {.more = waiting.all - waiting.packed};
    return {.more = waiting.packed == 0 ? 1 : 0};
  }
  // So many were packed while the channel was of another kind.
  const bool afresh = waiting.packed > max_listed;
  return {afresh, afresh || waiting.packed == 0 ? max_listed : 0};
}

void pack(store::Connection& db, const std::string& channel, Packing packing, Time now) {
  if (packing.afresh) store::unpack_waiting(db, channel);
  store::pack_waiting(db, channel, packing.more,
                      fmt::format("rota-{}-{}", to_millis(now), random_token(8)));
}

Message read_packed(store::Connection& db, const std::string& channel) {
  const store::PackedSummary summary = store::summarise_packed(db, channel);
  Message message{.id = summary.message_id};
  std::int64_t total = 0;
  for (const auto& [event, count] : summary.counts) {
    message.counts.at(static_cast<std::size_t>(event)) = count;
    total += count;
  }
  for (store::Delivery& delivery : store::list_packed(db, channel, message.id, max_listed)) {
    std::string log = total <= max_listed ? log_tail(db, delivery.alert.run) : "";
    message.notices.push_back({delivery.id, std::move(delivery.alert), std::move(log)});
  }
  return message;
}

void record_receipt(store::Connection& db, const Parcel& parcel, const Receipt& receipt, Time now,
                    Time next_attempt) {
  const store::DeliveryState outcome = state_after(receipt.verdict);
  store::record_attempt(db, parcel.channel, parcel.message_id,
                        {outcome, receipt.error, now, next_attempt});
  if (outcome == store::DeliveryState::pending) {
    store::fail_waiting_since_before(db, parcel.channel, now - give_up_after,
                                     "given up after a day: " + receipt.error);
  }
  if (parcel.waiting > max_backlog) {
    store::fail_all_but_newest(
        db, parcel.channel, max_backlog,
        fmt::format("dropped: {} newer alerts wait for this channel", max_backlog));
  }
}

}  // namespace rota::alerts
