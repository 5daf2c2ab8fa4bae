#include <random>

#include "common/json_reader.hpp"
#include "scheduler/core/codec.hpp"
#include "scheduler/core/zone.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/core/harness.hpp"

namespace rota::test {
namespace {

Calendar calendar_with(std::string_view members) {
  return read_calendar(JsonDocument().parse(fmt::format(R"({{"name": "work", {}}})", members)));
}

Schedule schedule_with(std::string_view members) {
  return Schedule::read(JsonDocument().parse(fmt::format("{{{}}}", members)));
}

std::string due_dates(std::string_view members, const Calendar& calendar, std::string_view from,
                      int count) {
  const Schedule schedule = schedule_with(fmt::format(R"("calendar": "work", {})", members));
  std::string dates;
  for (Time due = parse_time(from); count-- > 0;) {
    due = schedule.next_after(due, due, &calendar).value();
    dates += (dates.empty() ? "" : " ") + format_date(schedule.zone().date_of(due)).substr(5);
  }
  return dates;
}

TEST_CASE("the last and the first working day of the month") {
  const Calendar calendar = calendar_with(R"("holidays": ["2027-05-31", "2027-01-01"])");
  CHECK(due_dates(R"("cron": "0 0 18 L * ?", "on_holiday": "previous")", calendar,
                  "2027-01-01T00:00:00Z", 5) == "01-29 02-26 03-31 04-30 05-28");
  CHECK(due_dates(R"("cron": "0 9 1 * *", "on_holiday": "next")", calendar, "2026-12-02T00:00:00Z",
                  5) == "01-04 02-01 03-01 04-01 05-03");
}

TEST_CASE("a working Sunday counts, in the schedule's zone") {
  const Calendar china = calendar_with(R"("workdays": ["2026-09-20"], "holidays": ["2026-09-25"])");
  CHECK(due_dates(R"("cron": "0 1 * * *", "timezone": "Asia/Shanghai")", china,
                  "2026-09-17T00:00:00Z", 7) == "09-18 09-20 09-21 09-22 09-23 09-24 09-28");
}

TEST_CASE("due times with a calendar and several crons are those of brute force") {
  const std::string zone = GENERATE("UTC", "Europe/Berlin", "America/Santiago", "Africa/Cairo");
  const std::string rule = GENERATE("skip", "next", "previous");
  const std::string crons =
      GENERATE(R"("30 2 * * *")", R"(["0 */6 * * *", "0,30 0,23 * * 0,6"])", R"("15 0 1,15 * *")");
  std::mt19937 random(std::hash<std::string>()(zone + rule + crons) % 1000);
  const Time begin = parse_time("2027-01-01T00:00:00Z");
  const Time end = begin + 365 * 24h;
  Calendar calendar{.name = "work", .weekdays = 1 + random() % 127};
  for (Date day = Zone::utc().date_of(begin); day < Zone::utc().date_of(end); ++day) {
    if (random() % 5 == 0)
      (random() % 2 == 0 ? calendar.holidays : calendar.workdays).push_back(day);
  }
  const std::string members = fmt::format(R"("cron": {}, "timezone": "{}")", crons, zone);
  const Schedule plain = schedule_with(members);
  const Schedule schedule =
      schedule_with(fmt::format(R"({}, "calendar": "work", "on_holiday": "{}")", members, rule));

  const Zone& place = plain.zone();
  std::set<Time> expected;
  for (Time due = begin - 60 * 24h; (due = *plain.next_after(due, due)) < end + 60 * 24h;) {
    const Date date = place.date_of(due);
    Date day = date;
    while (rule != "skip" && !calendar.is_working(day)) rule == "next" ? ++day : --day;
    const Time moved =
        day == date ? due : place.instant(day + (place.span_at(due).local(due) - date));
    if (calendar.is_working(day) && moved > begin && moved < end) expected.insert(moved);
  }
  std::set<Time> found;
  for (Time due = begin; (due = *schedule.next_after(due, due, &calendar)) < end;)
    found.insert(due);
  REQUIRE(found == expected);
  const Stretch all = schedule.stretch(*found.begin(), end - 1ms, &calendar);
  CHECK(all.count == std::ssize(found));
  CHECK(all.last == *found.rbegin());
}

TEST_CASE("a calendar and its use must make sense") {
  CHECK(calendar_with(R"("weekdays": ["Sunday", "MON"])").weekdays == 0b1000001);
  CHECK_THROWS_WITH(calendar_with(R"("holidays": ["2027-02-30"])"), mentions("must be a date"));
  CHECK_THROWS_WITH(calendar_with(R"("holidays": ["2027-01-02"], "workdays": ["2027-01-02"])"),
                    mentions("also in holidays"));
  CHECK_THROWS_WITH(calendar_with(R"("weekdays": [])"), mentions("no working day"));
  CHECK_THROWS_WITH(schedule_with(R"("cron": "@daily", "on_holiday": "next")"),
                    mentions("needs a \"calendar\""));
  CHECK_THROWS_WITH(schedule_with(R"("every": "1d", "calendar": "c", "on_holiday": "next")"),
                    mentions("with a start"));
  Harness rota;
  CHECK_THROWS_WITH(rota.add(R"("schedule": {"cron": "@daily", "calendar": "work"})"),
                    mentions("no calendar"));
  rota.core().put_calendar({.name = "work"});
  CHECK_THROWS_WITH(rota.add(R"("schedule": {"cron": "0 9 * * SAT", "calendar": "work"})"),
                    mentions("never fire"));
  rota.add(R"("schedule": {"cron": "@daily", "calendar": "work"})");
  CHECK_THROWS_WITH(rota.core().delete_calendar("work"), mentions("use the calendar"));
}

TEST_CASE("editing a calendar reschedules its jobs, even if the scheduler ends half way") {
  Harness rota({"a"}, {.rows_in_batch = 1});
  rota.core().put_calendar({.name = "work"});
  for (int i = 0; i < 5; ++i) rota.add(R"("schedule": {"cron": "0 9 * * *", "calendar": "work"})");
  rota.core().put_calendar(calendar_with(R"("holidays": ["2027-01-01"])"));
  rota.commit();
  rota.restart();
  for (const auto& [id, status] : rota.store.statuses)
    CHECK(status.next_due == parse_time("2027-01-04T09:00:00Z"));
}

TEST_CASE_METHOD(Harness,
                 "a one-off that has been moved fires once, whatever becomes of its calendar") {
  instant_outcome = Outcome::succeeded;
  core().put_calendar({.name = "work"});
  const JobId job = add(
      R"("schedule": {"at": "2027-01-02T09:00:00Z", "calendar": "work", "on_holiday": "previous"})");
  pass(10h);
  core().put_calendar(calendar_with(R"("workdays": ["2027-01-02"])"));
  restart(2 * 24h);
  CHECK(story(job) == "succeeded");
}

TEST_CASE_METHOD(Harness, "a long outage of a list of crons makes one record") {
  const JobId job = add(
      R"("schedule": {"cron": ["*/2 * * * * ?", "*/3 * * * * ?"]}, "misfire": "skip", "misfire_grace": "100ms")");
  restart(6h + 500ms);
  CHECK(story(job) == "skipped:misfire*14400");
}

TEST_CASE_METHOD(Harness, "groups are told once that a calendar which they use is running out") {
  core().put_calendar(calendar_with(R"("holidays": ["2027-05-01"])"));
  add(R"("schedule": {"cron": "0 0 9 3 1 ? 2030", "calendar": "work"})");
  restart(333 * 24h);
  CHECK(alerts().empty());
  restart(24h);
  restart(24h);
  CHECK(alerts() == "calendar_ending");
  CHECK(core().calendars_running_out().size() == 1);
  core().put_calendar(calendar_with(R"("holidays": ["2028-05-01"])"));
  CHECK(core().calendars_running_out().empty());
}

}  // namespace
}  // namespace rota::test
