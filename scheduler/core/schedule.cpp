#include "scheduler/core/schedule.hpp"

#include <algorithm>

#include "common/json_reader.hpp"
#include "common/json_writer.hpp"
#include "scheduler/core/cron.hpp"
#include "scheduler/core/exclusion.hpp"
#include "scheduler/core/members.hpp"
#include "scheduler/core/sparse.hpp"
#include "scheduler/core/zone.hpp"

namespace rota {
namespace {

constexpr Duration shortest_interval = 100ms;
constexpr Duration longest_jitter = 24h;
/// The last instant that RFC 3339 can write.
constexpr Time last_writable_time = from_millis(253'402'300'799'999);
/// An `every` can keep landing in excluded windows for ever. It has ended after this many.
constexpr std::size_t max_excluded_in_a_row = 2000;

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

    bool operator==(const Limits&) const = default;
  };

  Kind kind = Kind::manual;
  /// The interval of `every` and `delay`, or the time of `at` since the epoch.
  Duration amount{};
  const Zone* zone = &Zone::utc();
  Sparse<Limits> limits;
  std::string expression;
  Cron cron;

  void read_kind(JsonValue json, const JsonMembers& members) {
    const auto given = [&](Kind candidate, std::string_view key) {
      const auto member = members.find(key);
      if (member && kind != Kind::manual)
        member->fail(
            Phrase("schedule_has_several_kinds", "give only one of cron, every, delay and at"));
      if (member) kind = candidate;
      return member;
    };
    if (const auto text = given(Kind::cron, "cron")) {
      cron = text->checked([view = text->view()] { return Cron::parse(view); });
      expression = text->view();
    }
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

  /// False only when that is certain without knowing when the job is created.
  bool may_fire() const {
    if (!limits.edited() || (kind == Kind::every && !limits->start)) return true;
    const auto fires_in = [this](const Exclusion::Window& open) {
      return cron.count_before(open.to) > cron.count_before(open.from);
    };
    if (kind == Kind::cron && std::ranges::none_of(limits->exclusion.open_hours(), fires_in)) {
      return false;
    }
    return first_from(Time(), Time()).has_value();
  }

  /// The first time at or after `from` that the kind alone would give.
  std::optional<Time> candidate_from(Time from, Time phase) const {
    if (kind == Kind::cron) return cron.first_from(from, *zone);
    if (kind == Kind::every) return first_beat_from(from, phase, amount);
    if (kind == Kind::delay) return from;
    return Time(amount) >= from ? std::optional(Time(amount)) : std::nullopt;
  }

  std::optional<Time> first_from(Time from, Time anchor) const {
    const Limits& within = *limits;
    from = std::max(from, within.start.value_or(from));
    for (auto left = within.exclusion.date_count() + max_excluded_in_a_row; left > 0; --left) {
      const std::optional<Time> due = candidate_from(from, within.start.value_or(anchor));
      if (!due || *due > within.end.value_or(last_writable_time)) break;
      if (within.exclusion.empty()) return due;
      const Exclusion::Spell spell = within.exclusion.spell_at(*due, *zone);
      if (!spell.excluded) return due;
      from = spell.end;
    }
    return std::nullopt;
  }

  /// The number of candidates from `first`, which is one, up to but without `to`.
  std::int64_t count(Time first, Time to) const {
    return kind == Kind::cron ? cron.count(first, to, *zone) : (to - 1ms - first) / amount + 1;
  }

  /// The last of those candidates.
  Time last(Time first, Time to) const {
    if (kind == Kind::every) return first + (count(first, to) - 1) * amount;
    while (to - first > 1s) {
      const Time middle = first + (to - first) / 2;
      const std::optional<Time> due = cron.first_from(middle, *zone);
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
  const JsonMembers members(
      json, {"cron", "timezone", "every", "delay", "at", "start", "end", "jitter", "exclude"});
  auto rule = std::make_shared<Rule>();
  rule->read_kind(json, members);
  if (const auto zone = members.find("timezone")) {
    rule->zone = zone->checked([name = zone->view()] { return &Zone::named(name); });
  }
  rule->read_limits(members);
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
  if (rule.kind == Kind::cron) json.field("cron", rule.expression);
  if (rule.kind == Kind::every) json.field("every", rule.amount);
  if (rule.kind == Kind::delay) json.field("delay", rule.amount);
  if (rule.kind == Kind::at) json.field("at", Time(rule.amount));
  if (rule.kind == Kind::cron || rule.zone != &Zone::utc()) {
    json.field("timezone", rule.zone->name());
  }
  json.field_if_set("start", rule.limits->start).field_if_set("end", rule.limits->end);
  json.field_if_set("jitter", rule.limits->jitter);
  if (!rule.limits->exclusion.empty()) rule.limits->exclusion.write(json.key("exclude"));
  json.end_object();
}

Schedule::Kind Schedule::kind() const { return rule_ ? rule_->kind : Kind::manual; }

bool Schedule::has_fixed_times() const {
  return kind() == Kind::cron || kind() == Kind::at ||
         (kind() == Kind::every && rule_->limits->start);
}

Duration Schedule::jitter() const { return rule_ ? rule_->limits->jitter : 0ms; }

std::optional<Time> Schedule::next_after(Time after, Time anchor) const {
  if (!rule_) return std::nullopt;
  return rule_->first_from(after + (rule_->kind == Kind::delay ? rule_->amount : 1ms), anchor);
}

Stretch Schedule::stretch(Time first, Time until) const {
  if ((kind() != Kind::cron && kind() != Kind::every) || until <= first) return {first, first, 1};
  const Rule& rule = *rule_;
  const Time stop = std::min(until, rule.limits->end.value_or(until)) + 1ms;
  // `first` counts as given, even if a change to the zone's rules has since moved it.
  Stretch stretch{first, first, 1};
  Time last_stop = first + 1ms;
  for (auto due = rule.first_from(last_stop, first); due && *due < stop;
       due = rule.first_from(last_stop, first)) {
    last_stop = std::min(stop, rule.limits->exclusion.spell_at(*due, *rule.zone).end);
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
    return std::tie(rule.kind, rule.amount, rule.zone, rule.limits, rule.expression);
  };
  return fields(*rule_) == fields(*other.rule_);
}

}  // namespace rota
