#include "scheduler/core/schedule.hpp"

#include <algorithm>

#include "common/json_reader.hpp"
#include "common/json_writer.hpp"
#include "scheduler/core/codec_parts.hpp"
#include "scheduler/core/cron.hpp"
#include "scheduler/core/exclusion.hpp"
#include "scheduler/core/holiday_moves.hpp"
#include "scheduler/core/members.hpp"
#include "scheduler/core/sparse.hpp"
#include "scheduler/core/zone.hpp"

namespace rota {
namespace {

constexpr Duration shortest_interval = 100ms;
constexpr Duration longest_jitter = 24h;
constexpr std::size_t max_crons_in_list = 16;
/// The last instant that RFC 3339 can write.
constexpr Time last_writable_time = from_millis(253'402'300'799'999);
/// An `every` can keep landing in excluded windows for ever. It has ended after this many.
constexpr std::size_t max_excluded_in_a_row = 2000;

struct WrittenCron {
  std::string text;
  Cron cron;

  static WrittenCron read(JsonValue json) {
    return {std::string(json.view()),
            json.checked([view = json.view()] { return Cron::parse(view); })};
  }
  bool operator==(const WrittenCron& other) const { return text == other.text; }
};

/// The first of `phase + n * interval`, for any whole n, at or after `from`.
Time first_beat_from(Time from, Time phase, Duration interval) {
  const Duration short_of = (phase - from) % interval;
  return from + (short_of < 0ms ? short_of + interval : short_of);
}

}  // namespace

struct Schedule::Rule {
  /// The parts of a schedule that most leave out.
  struct Limits {
    std::optional<Time> start;
    std::optional<Time> end;
    Duration jitter{};
    Exclusion exclusion;
    /// Of a list, those after the first.
    std::vector<WrittenCron> more_crons;
    std::string calendar;
    OnHoliday on_holiday = OnHoliday::skip;

    bool operator==(const Limits&) const = default;
  };

  Kind kind = Kind::manual;
  /// The interval of `every` and `delay`, or the time of `at` since the epoch.
  Duration amount{};
  const Zone* zone = &Zone::utc();
  Sparse<Limits> limits;
  WrittenCron first_cron;

  void read_crons(JsonValue json) {
    if (!json.is_array()) return void(first_cron = WrittenCron::read(json));
    const std::vector<WrittenCron> crons =
        read_distinct(json, max_crons_in_list, WrittenCron::read);
    if (crons.empty()) json.fail(phrases::empty());
    first_cron = crons.front();
    if (crons.size() > 1) limits.edit().more_crons.assign(crons.begin() + 1, crons.end());
  }

  void read_kind(JsonValue json, const JsonMembers& members) {
    const auto given = [&](Kind candidate, std::string_view key) {
      const auto member = members.find(key);
      if (member && kind != Kind::manual)
        member->fail(
            Phrase("schedule_has_several_kinds", "give only one of cron, every, delay and at"));
      if (member) kind = candidate;
      return member;
    };
    if (const auto crons = given(Kind::cron, "cron")) read_crons(*crons);
    if (const auto every = given(Kind::every, "every")) {
      amount = duration_between(*every, shortest_interval);
    }
    if (const auto delay = given(Kind::delay, "delay")) {
      amount = duration_between(*delay, shortest_interval);
    }
    if (const auto at = given(Kind::at, "at")) amount = at->time().time_since_epoch();
    if (kind == Kind::manual) {
      json.fail(
          Phrase("schedule_has_no_kind",
                 "needs one of cron, every, delay and at; a manual job has no schedule at all"));
    }
  }

  void read_limits(const JsonMembers& members) {
    if (const auto start = members.find("start")) limits.edit().start = start->time();
    if (const auto end = members.find("end")) {
      limits.edit().end = end->time();
      if (limits->end < limits->start)
        end->fail(Phrase("end_before_start", "must not be before \"start\""));
    }
    if (const auto jitter = members.find("jitter")) {
      limits.edit().jitter = duration_between(*jitter, 0ms, longest_jitter);
    }
    if (const auto exclude = members.find("exclude")) {
      limits.edit().exclusion = Exclusion::read(*exclude);
    }
  }

  void read_calendar(const JsonMembers& members) {
    if (const auto name = members.find("calendar")) limits.edit().calendar = read_group_name(*name);
    const auto rule = members.find("on_holiday");
    if (!rule || rule->choice<OnHoliday>() == OnHoliday::skip) return;
    if (limits->calendar.empty()) rule->fail(Phrase("needs_calendar", "needs a \"calendar\""));
    // A due time that has moved would give the next one another phase.
    if (kind == Kind::delay || (kind == Kind::every && !limits->start)) {
      rule->fail(Phrase("moves_need_fixed_times",
                        "can move only the due times of cron, at, or every with a start"));
    }
    limits.edit().on_holiday = rule->choice<OnHoliday>();
  }

  bool moves() const { return limits->on_holiday != OnHoliday::skip; }

  /// False only when that is certain without knowing when the job is created.
  bool may_fire() const {
    if (!limits.edited() || moves() || (kind == Kind::every && !limits->start)) return true;
    const auto is_ever_open = [this](const WrittenCron& each) {
      return std::ranges::any_of(
          limits->exclusion.open_hours(), [&](const Exclusion::Window& open) {
            return each.cron.count_before(open.to) > each.cron.count_before(open.from);
          });
    };
    if (kind == Kind::cron && !is_ever_open(first_cron) &&
        std::ranges::none_of(limits->more_crons, is_ever_open)) {
      return false;
    }
    return first_from(Time(), Time(), nullptr).has_value();
  }

  std::optional<Time> cron_time_from(Time from) const {
    std::optional<Time> first = first_cron.cron.first_from(from, *zone);
    for (const WrittenCron& each : limits->more_crons) {
      const std::optional<Time> own = each.cron.first_from(from, *zone);
      if (own && (!first || own < first)) first = own;
    }
    return first;
  }

  /// The first time at or after `from` that the kind alone would give.
  std::optional<Time> candidate_from(Time from, Time phase) const {
    if (kind == Kind::cron) return cron_time_from(from);
    if (kind == Kind::every) return first_beat_from(from, phase, amount);
    if (kind == Kind::delay) return from;
    return Time(amount) >= from ? std::optional(Time(amount)) : std::nullopt;
  }

  /// As Exclusion's, with the calendar's days off excluded too.
  Exclusion::Spell spell_at(Time time, const Calendar* calendar) const {
    const Exclusion::Spell spell = limits->exclusion.spell_at(time, *zone);
    if (calendar == nullptr || spell.excluded) return spell;
    const Date today = zone->date_of(time);
    const std::optional<Date> working = calendar->working_day_from(today);
    // Where the clocks go back over midnight, the next day has begun once already.
    const auto start_of = [&](Date day) {
      const Time first = zone->instant(day);
      return first > time ? first : zone->span_at(time).instant(day);
    };
    if (working == today)
      return {false, std::min(spell.end, start_of(today + std::chrono::days(1)))};
    return {true, working ? start_of(*working) : last_writable_time + 1ms};
  }

  std::optional<Time> first_from(Time from, Time anchor, const Calendar* calendar) const {
    const Limits& within = *limits;
    from = std::max(from, within.start.value_or(from));
    const auto unmoved = [&](Time at) { return candidate_from(at, within.start.value_or(anchor)); };
    const std::size_t dates =
        within.exclusion.date_count() + (calendar != nullptr ? calendar->holidays.size() : 0);
    for (auto left = dates + max_excluded_in_a_row; left > 0 && from <= last_writable_time;
         --left) {
      const std::optional<Time> due =
          calendar != nullptr && moves()
              ? first_moved_from(from, unmoved, *calendar, within.on_holiday, *zone)
              : unmoved(from);
      if (!due || *due > within.end.value_or(last_writable_time)) break;
      if (within.exclusion.empty() && calendar == nullptr) return due;
      const Exclusion::Spell spell = spell_at(*due, calendar);
      if (!spell.excluded) return due;
      from = spell.end;
    }
    return std::nullopt;
  }

  /// The number of candidates from `first`, which is one, up to but without `to`.
  std::int64_t count(Time first, Time to) const {
    return kind == Kind::cron ? first_cron.cron.count(first, to, *zone)
                              : (to - 1ms - first) / amount + 1;
  }

  /// The last of those candidates.
  Time last(Time first, Time to) const {
    if (kind == Kind::every) return first + (count(first, to) - 1) * amount;
    while (to - first > 1s) {
      const Time middle = first + (to - first) / 2;
      const std::optional<Time> due = cron_time_from(middle);
      if (due && *due < to) {
        first = *due;
      } else {
        to = middle;
      }
    }
    return first;
  }
};

Schedule Schedule::read(JsonValue json) {
  const JsonMembers members(json, {"cron", "timezone", "every", "delay", "at", "start", "end",
                                   "jitter", "exclude", "calendar", "on_holiday"});
  auto rule = std::make_shared<Rule>();
  rule->read_kind(json, members);
  if (const auto zone = members.find("timezone")) {
    rule->zone = zone->checked([name = zone->view()] { return &Zone::named(name); });
  }
  rule->read_limits(members);
  rule->read_calendar(members);
  if (!rule->may_fire())
    json.fail(
        Phrase("schedule_never_fires", "never fires: start, end and exclude leave no due time"));
  Schedule schedule;
  schedule.rule_ = std::move(rule);
  return schedule;
}

void Schedule::write(JsonWriter& json) const {
  const Rule& rule = *rule_;
  json.begin_object();
  if (!rule.limits->more_crons.empty()) {
    json.key("cron").begin_array().value(rule.first_cron.text);
    for (const WrittenCron& each : rule.limits->more_crons) json.value(each.text);
    json.end_array();
  } else if (rule.kind == Kind::cron) {
    json.field("cron", rule.first_cron.text);
  }
  if (rule.kind == Kind::every) json.field("every", rule.amount);
  if (rule.kind == Kind::delay) json.field("delay", rule.amount);
  if (rule.kind == Kind::at) json.field("at", Time(rule.amount));
  if (rule.kind == Kind::cron || rule.zone != &Zone::utc()) {
    json.field("timezone", rule.zone->name());
  }
  json.field_if_set("start", rule.limits->start).field_if_set("end", rule.limits->end);
  json.field_if_set("jitter", rule.limits->jitter);
  if (!rule.limits->exclusion.empty()) rule.limits->exclusion.write(json.key("exclude"));
  json.field_if_set("calendar", rule.limits->calendar);
  json.field_if_set("on_holiday", rule.limits->on_holiday);
  json.end_object();
}

Schedule::Kind Schedule::kind() const { return rule_ ? rule_->kind : Kind::manual; }

bool Schedule::has_fixed_times() const {
  return kind() == Kind::cron || kind() == Kind::at ||
         (kind() == Kind::every && rule_->limits->start);
}

Duration Schedule::jitter() const { return rule_ ? rule_->limits->jitter : 0ms; }

const Zone& Schedule::zone() const { return rule_ ? *rule_->zone : Zone::utc(); }

const std::string& Schedule::calendar_name() const {
  static const std::string none;
  return rule_ ? rule_->limits->calendar : none;
}

bool Schedule::has_due_times_of(const Schedule& other) const {
  if (jitter() == other.jitter() || !rule_ || !other.rule_) return *this == other;
  const auto rule = std::make_shared<Rule>(*other.rule_);
  rule->limits.edit().jitter = jitter();
  Schedule with_own_jitter;
  with_own_jitter.rule_ = rule;
  return *this == with_own_jitter;
}

std::optional<Time> Schedule::anchor_from(const Schedule& before, Time due) const {
  if (kind() != before.kind() || (kind() != Kind::every && kind() != Kind::delay) ||
      rule_->amount != before.rule_->amount) {
    return std::nullopt;
  }
  return kind() == Kind::delay ? due - rule_->amount : due;
}

std::optional<Time> Schedule::next_after(Time after, Time anchor, const Calendar* calendar) const {
  if (!rule_) return std::nullopt;
  return rule_->first_from(after + (rule_->kind == Kind::delay ? rule_->amount : 1ms), anchor,
                           calendar);
}

bool Schedule::counts_quickly() const {
  return !rule_ || (!rule_->moves() && rule_->limits->more_crons.empty());
}

Stretch Schedule::first_few(Time first, Time until, std::int64_t most,
                            const Calendar* calendar) const {
  Stretch stretch{first, first, 1};
  while (stretch.count < most) {
    const std::optional<Time> next = next_after(stretch.last, first, calendar);
    if (!next || *next > until) break;
    stretch = {first, *next, stretch.count + 1};
  }
  return stretch;
}

Stretch Schedule::stretch(Time first, Time until, const Calendar* calendar) const {
  if ((kind() != Kind::cron && kind() != Kind::every) || until <= first) return {first, first, 1};
  if (!counts_quickly())
    return first_few(first, until, std::numeric_limits<std::int64_t>::max(), calendar);
  const Rule& rule = *rule_;
  const Time stop = std::min(until, rule.limits->end.value_or(until)) + 1ms;
  // `first` counts as given, even if a change to the zone's rules has since moved it.
  Stretch stretch{first, first, 1};
  Time last_stop = first + 1ms;
  for (auto due = rule.first_from(last_stop, first, calendar); due && *due < stop;
       due = rule.first_from(last_stop, first, calendar)) {
    last_stop = std::min(stop, rule.spell_at(*due, calendar).end);
    stretch.count += rule.count(*due, last_stop);
    stretch.last = *due;
  }
  if (stretch.count > 1) stretch.last = rule.last(stretch.last, last_stop);
  return stretch;
}

bool Schedule::operator==(const Schedule& other) const {
  if (rule_ == other.rule_) return true;
  if (!rule_ || !other.rule_) return false;
  const auto fields = [](const Rule& rule) {
    return std::tie(rule.kind, rule.amount, rule.zone, rule.limits, rule.first_cron);
  };
  return fields(*rule_) == fields(*other.rule_);
}

}  // namespace rota
