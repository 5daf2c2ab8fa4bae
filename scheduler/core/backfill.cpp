#include "scheduler/core/backfill.hpp"

#include "common/error.hpp"

namespace rota {

std::vector<Time> past_due_times(const DueTimeRule& rule, Time from, Time to, Time now) {
  const Schedule& schedule = rule.schedule;
  if (schedule.kind() == Schedule::Kind::manual || schedule.kind() == Schedule::Kind::delay) {
    throw Error(Cause::conflict,
                Phrase("no_past_due_times",
                       "only a job with a cron, every or at schedule has past due times"));
  }
  if (from > now || to > now) {
    throw Error(Cause::invalid, Phrase("in_future", "must not be in the future"),
                from > now ? "from" : "to");
  }
  if (from > to)
    throw Error(Cause::invalid, Phrase("from_after_to", "must not be after `to`"), "from");
  const Calendar* calendar = rule.calendar ? &*rule.calendar : nullptr;
  const Time anchor = rule.anchor.value_or(from);
  std::vector<Time> times;
  for (auto due = schedule.next_after(from - 1ms, anchor, calendar); due && *due <= to;
       due = schedule.next_after(*due, anchor, calendar)) {
    if (times.size() == max_fires_of_a_backfill) {
      throw Error(
          Cause::invalid,
          Phrase("backfill_too_long", "would make more than {most} fires; backfill a shorter range",
                 max_fires_of_a_backfill),
          "to");
    }
    times.push_back(*due);
  }
  return times;
}

}  // namespace rota
