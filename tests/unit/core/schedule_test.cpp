#include "scheduler/core/schedule.hpp"

#include <cctz/time_zone.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>
#include <random>
#include <set>
#include <sstream>

#include "common/json_reader.hpp"
#include "common/json_writer.hpp"
#include "tests/support/catch.hpp"

namespace rota {
namespace {

Schedule schedule_from(std::string_view json) { return Schedule::read(JsonDocument().parse(json)); }

Schedule cron_in(std::string_view cron, std::string_view zone = "UTC") {
  JsonWriter json;
  json.begin_object().field("cron", cron).field("timezone", zone).end_object();
  return schedule_from(json.take());
}

/// The next due times, with spaces between them.
std::string upcoming(const Schedule& schedule, std::string_view after, int count) {
  const Time anchor = parse_time(after);
  std::string times;
  for (auto due = schedule.next_after(anchor, anchor); due && count > 0; --count) {
    times += (times.empty() ? "" : " ") + format_time(*due);
    due = schedule.next_after(*due, anchor);
  }
  return times;
}

TEST_CASE("cron agrees with Quartz on every vector") {
  std::ifstream file(ROTA_TESTS_DIR "/vectors/cron.tsv");
  std::string line;
  std::getline(file, line);
  int rows = 0;
  for (; std::getline(file, line); ++rows) {
    std::istringstream row(line);
    std::array<std::string, 4> cell;
    for (std::string& text : cell) std::getline(row, text, '\t');
    INFO(line);
    CHECK(upcoming(cron_in(cell[0], cell[1]), cell[2], 5) == cell[3]);
  }
  CHECK(rows == 300);
}

TEST_CASE("five fields follow crontab") {
  const auto next = [](std::string_view cron, int count) {
    return upcoming(cron_in(cron), "2027-03-01T00:00:00Z", count);  // A Monday.
  };
  for (const auto* sunday : {"0 0 * * 0", "0 0 * * 7", "0 0 * * sun", "@weekly", " @Weekly\r\n"}) {
    CHECK(next(sunday, 1) == "2027-03-07T00:00:00Z");
  }
  CHECK(next("0 0 * * sat-sun", 2) == "2027-03-06T00:00:00Z 2027-03-07T00:00:00Z");
  CHECK(next("0\t0  1 april *", 1) == "2027-04-01T00:00:00Z");
  CHECK(next("*/60 9 * * *", 2) == "2027-03-01T09:00:00Z 2027-03-02T09:00:00Z");
  CHECK(next("@yearly", 1) == "2028-01-01T00:00:00Z");
  // With both day fields restricted either will do, unless one starts with a star.
  CHECK(next("0 0 3 * fri", 2) == "2027-03-03T00:00:00Z 2027-03-05T00:00:00Z");
  CHECK(next("0 0 */2 * fri", 2) == "2027-03-05T00:00:00Z 2027-03-19T00:00:00Z");
}

TEST_CASE("Quartz's special days stay within their month") {
  const auto next = [](std::string_view cron, std::string_view after) {
    return upcoming(cron_in(cron), after, 1);
  };
  CHECK(next("0 37 15 L * ?", "2027-08-31T15:37:00Z") == "2027-09-30T15:37:00Z");
  CHECK(next("0 0 0 1W * ?", "2027-04-15T00:00:00Z") == "2027-05-03T00:00:00Z");
  CHECK(next("0 0 0 31W * ?", "2027-09-01T00:00:00Z") == "2027-10-29T00:00:00Z");
  CHECK(next("0 0 0 L-2W * ?", "2027-05-01T00:00:00Z") == "2027-05-28T00:00:00Z");
  CHECK(next("0 0 0 15,L * ?", "2027-02-15T00:00:00Z") == "2027-02-28T00:00:00Z");
  CHECK(next("0 0 0 ? * FRIL", "2027-02-01T00:00:00Z") == "2027-02-26T00:00:00Z");
  CHECK(next("0 0 0 ? * L", "2027-02-01T00:00:00Z") == "2027-02-06T00:00:00Z");
  CHECK(next("0 0 0 * * MON#1", "2027-02-02T00:00:00Z") == "2027-03-01T00:00:00Z");
  CHECK(next("0 0 0 ? FEB MON#5", "2027-01-01T00:00:00Z") == "2044-02-29T00:00:00Z");
  CHECK(next("0 0 0 29 2 ?", "2096-03-01T00:00:00Z") == "2104-02-29T00:00:00Z");
  CHECK(next("* * * * * *", "9999-01-01T00:00:00Z").empty());
}

TEST_CASE("a bad cron expression is refused with its cause") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "has 0 fields"},
      {"* * * *", "has 4 fields"},
      {"* * * * * ? * *", "has 8 fields"},
      {"60 * * * *", "minute \"60\" must be from 0 to 59"},
      {"0 0 24 * * ?", "hour \"24\" must be from 0 to 23"},
      {"0 0 0 ? * 0", "Sunday is 1"},
      {"0 0 9 * * 1-5", "write a name such as MON"},
      {"0 0 9 * * */2", "ambiguous"},
      {"0 0 9 1 * MON", "write ? for exactly one"},
      {"0 0 9 ? * ?", "write ? for exactly one"},
      {"0 9 * * ?", "need six fields"},
      {"0 22-2 * * *", "runs backwards"},
      {"*/0 * * * *", "needs a step"},
      {"0 0/90 * * * ?", "use \"every\""},
      {"1,,2 * * * *", "minute \"\""},
      {"-1 * * * *", "minute \"-1\""},
      {"99999999999 * * * *", "must be from 0 to 59"},
      {"0 0 0 ? * MON#6", "1 to 5"},
      {"0 0 0 L-31 * ?", "up to 30"},
      {"0 0 0 * * ? 2200", "year \"2200\""},
      {"0 0 30 2 *", "never fires"},
      {"0 0 0 29 2 ? 2027", "never fires"},
      {"0 0 2 * * ？", "full-width"},
      {"@reboot", "service manager"},
      {std::string(1001, '1'), "at most 1000 bytes"},
  };
  for (const auto& [cron, cause] : cases) {
    INFO(cron);
    CHECK_THROWS_WITH(cron_in(cron), mentions("cron: ") && mentions(cause));
  }
}

TEST_CASE("a time zone is an IANA name, never a path") {
  for (const auto* zone : {"", "Mars/Olympus", "asia/shanghai", "/usr/share/zoneinfo/UTC",
                           "../zoneinfo/UTC", "Asia/../UTC", "localtime", "right/UTC", "Asia",
                           "file:UTC", "Fixed/UTC+08:00:00", "+08:00"}) {
    INFO(zone);
    CHECK_THROWS_WITH(cron_in("@daily", zone), mentions("timezone: ") && mentions("IANA"));
  }
  for (const auto* zone : {"Etc/GMT-8", "America/Port-au-Prince", "America/Argentina/La_Rioja"}) {
    CHECK_NOTHROW(cron_in("@daily", zone));
  }
}

TEST_CASE("daylight saving neither drops nor repeats a fixed time") {
  const auto next = [](std::string_view cron, std::string_view after, int count) {
    return upcoming(cron_in(cron, "America/New_York"), after, count);
  };
  CHECK(next("30 2 * * *", "2027-03-13T12:00:00Z", 2) ==
        "2027-03-14T07:00:00Z 2027-03-15T06:30:00Z");
  CHECK(next("0,30 2,3 * * *", "2027-03-13T12:00:00Z", 2) ==
        "2027-03-14T07:00:00Z 2027-03-14T07:30:00Z");
  CHECK(next("30 1 * * *", "2027-11-06T12:00:00Z", 2) ==
        "2027-11-07T05:30:00Z 2027-11-08T06:30:00Z");
  CHECK(next("0 30 2 14 3 ? 2027", "2020-01-01T00:00:00Z", 2) == "2027-03-14T07:00:00Z");
  CHECK(next("0 12 1 7 *", "2150-01-01T00:00:00Z", 1) == "2150-07-01T16:00:00Z");
}

TEST_CASE("a star in the hour field keeps its pace through daylight saving") {
  const Schedule schedule = cron_in("*/15 * * * * ?", "America/New_York");
  for (const auto* night : {"2027-03-14T04:00:00Z", "2027-11-07T04:00:00Z"}) {
    for (Time due = parse_time(night); due < parse_time(night) + 5h; due += 15s) {
      REQUIRE(schedule.next_after(due, due) == due + 15s);
    }
  }
}

TEST_CASE("every keeps its phase") {
  const Time anchor = parse_time("2027-01-01T00:00:00.250Z");
  const Schedule monthly = schedule_from(R"({"every": "30d"})");
  CHECK(monthly.next_after(anchor, anchor) == anchor + 720h);
  CHECK(monthly.next_after(anchor + 1000h, anchor) == anchor + 1440h);
  CHECK(monthly.next_after(anchor - 1000h, anchor) == anchor - 720h);

  const Schedule bounded = schedule_from(
      R"({"every": "1h", "start": "2027-02-01T00:10:00Z", "end": "2027-02-01T01:10:00Z"})");
  CHECK(upcoming(bounded, "2027-01-01T00:00:00Z", 9) ==
        "2027-02-01T00:10:00Z 2027-02-01T01:10:00Z");
}

TEST_CASE("at fires once, and delay waits out an excluded window") {
  CHECK(upcoming(schedule_from(R"({"at": "2027-02-01T08:00:00+08:00"})"), "2027-01-01T00:00:00Z",
                 2) == "2027-02-01T00:00:00Z");
  const Schedule delay = schedule_from(R"({"delay": "1h", "timezone": "Asia/Shanghai",
      "exclude": {"windows": [{"from": "22:00", "to": "6:00"}], "dates": ["2027-01-02"]}})");
  CHECK(upcoming(delay, "2027-01-01T12:30:00Z", 3) ==
        "2027-01-01T13:30:00Z 2027-01-02T22:00:00Z 2027-01-02T23:00:00Z");
  CHECK_FALSE(Schedule().next_after(Time(), Time()));
}

TEST_CASE("an every that always lands in an excluded window has no due time") {
  const Schedule schedule = schedule_from(
      R"({"every": "24h", "exclude": {"windows": [{"from": "22:00", "to": "24:00"}]}})");
  CHECK(upcoming(schedule, "2027-01-01T23:00:00Z", 1).empty());
}

TEST_CASE("a bad schedule is refused with its field") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"{}", "needs one of"},
      {R"({"cron": "@daily", "every": "1s"})", "every: give only one"},
      {R"({"every": "99ms"})", "every: must be at least 100ms"},
      {R"({"every": 5})", "every: must be a duration"},
      {R"({"every": "1s", "zone": "UTC"})", "zone: unknown field"},
      {R"({"every": "1s", "every": "2s"})", "appears twice"},
      {R"({"every": "1s", "jitter": "2d"})", "jitter: must be at most 1d"},
      {R"({"every": "1s", "start": "2028-01-01T00:00:00Z", "end": "2027-01-01T00:00:00Z"})",
       "end: must not be before"},
      {R"({"at": "2028-01-01T00:00:00Z", "end": "2027-01-01T00:00:00Z"})", "never fires"},
      {R"({"cron": "0 23 * * *", "exclude": {"windows": [{"from": "22:00", "to": "06:00"}]}})",
       "never fires"},
      {R"({"every": "1s", "exclude": {"dates": ["2027-02-30"]}})", "exclude.dates[0]: must be"},
      {R"({"every": "1s", "exclude": {"windows": [{"from": "25:00", "to": "06:00"}]}})",
       "exclude.windows[0].from: must be a time of day"},
      {R"({"every": "1s", "exclude": {"windows": [{"from": "06:00", "to": "06:00"}]}})", "empty"},
      {R"({"every": "1s", "exclude": {"windows": [{"from": "00:00", "to": "24:00"}]}})",
       "whole day"},
  };
  for (const auto& [json, cause] : cases) CHECK_THROWS_WITH(schedule_from(json), mentions(cause));
}

TEST_CASE("a schedule reads back as it was written") {
  const std::string text =
      R"({"cron":"0 * * * *","timezone":"Europe/Paris","start":"2027-01-01T00:00:00Z",)"
      R"("end":"2028-01-01T00:00:00Z","jitter":"5s","exclude":{"dates":["2027-12-25"],)"
      R"("windows":[{"from":"22:00","to":"06:00:30"}]}})";
  JsonWriter json;
  schedule_from(text).write(json);
  CHECK(json.take() == text);
  CHECK(schedule_from(text) == schedule_from(text));
  CHECK(schedule_from(text).jitter() == 5s);
  CHECK_FALSE(cron_in("@daily") == cron_in("@daily", "Asia/Tokyo"));
}

TEST_CASE("a year of a secondly schedule is counted exactly") {
  const Time first = parse_time("2027-01-01T00:00:00Z");
  const Stretch year = cron_in("* * * * * ?", "Europe/London").stretch(first, first + 8760h - 1ms);
  CHECK(year.count == 8760 * 3600);
  CHECK(year.last == first + 8760h - 1s);
}

/// A schedule with a period of quarter hours, and the plainest way to find its due times.
struct QuarterHourly {
  std::string zone_name;
  std::set<int> minutes;
  /// Empty stands for a star.
  std::set<int> hours;
  /// If not zero it is an `every`, in minutes.
  int every = 0;
  int window_from = 0;
  int window_to = 0;
  cctz::civil_day excluded_date;

  std::string json() const {
    const std::string kind =
        every != 0 ? fmt::format(R"("every": "{}m")", every)
                   : fmt::format(R"("cron": "{} {} * * *")", fmt::join(minutes, ","),
                                 hours.empty() ? "*" : fmt::to_string(fmt::join(hours, ",")));
    const std::string window =
        fmt::format(R"({{"from": "{}:30", "to": "{}:30"}})", window_from, window_to);
    std::ostringstream date;
    date << excluded_date;
    return fmt::format(
        R"({{{}, "timezone": "{}", "exclude": {{"dates": ["{}"], "windows": [{}]}}}})", kind,
        zone_name, date.str(), window_from == window_to ? "" : window);
  }

  bool matches(cctz::civil_second local) const {
    return minutes.contains(local.minute()) && (hours.empty() || hours.contains(local.hour()));
  }

  bool excluded(cctz::civil_second local) const {
    const int into_window = (local.hour() * 60 + local.minute() - window_from * 60 + 1410) % 1440;
    return cctz::civil_day(local) == excluded_date ||
           into_window < (window_to - window_from + 24) % 24 * 60;
  }

  std::vector<Time> due_times(const cctz::time_zone& zone, Time after, Time until) const {
    std::vector<Time> times;
    cctz::civil_second latest = cctz::convert(after, zone);
    for (Time time = after + 15min; time <= until; time += 15min) {
      const cctz::civil_second local = cctz::convert(time, zone);
      bool due = hours.empty() && matches(local);
      // A fixed time is due when the clock first reaches or passes it.
      while (latest < local) due = (matches(latest += 900) && !hours.empty()) || due;
      if (every != 0) due = (time - after) % (every * 1min) == 0ms;
      if (due && !excluded(local)) times.push_back(time);
    }
    return times;
  }
};

TEST_CASE("next_after and stretch agree with brute force across changes of the clocks") {
  const std::vector<std::pair<std::string, std::string>> changes{
      {"America/New_York", "2027-03-14"},    {"America/New_York", "2027-11-07"},
      {"Australia/Lord_Howe", "2026-04-04"}, {"Australia/Lord_Howe", "2026-10-03"},
      {"America/Santiago", "2024-04-07"},    {"America/Santiago", "2024-09-08"},
      {"America/Havana", "2024-11-03"},      {"Antarctica/Troll", "2024-10-27"},
      {"Pacific/Apia", "2011-12-30"},        {"Asia/Kathmandu", "2027-02-28"}};
  std::mt19937 random(1);
  const auto below = [&random](int bound) { return static_cast<int>(random() % bound); };
  int checked = 0;
  for (int round = 0; round < 600; ++round) {
    const auto& [name, date] = changes[round % changes.size()];
    cctz::time_zone zone;
    REQUIRE(cctz::load_time_zone(name, &zone));
    const Time after = parse_time(date + "T00:00:00Z") - 48h;
    QuarterHourly model{name, {15 * below(4), 15 * below(4)}};
    for (int n = below(4); n > 0; --n) model.hours.insert({(22 + below(6)) % 24, 12});
    if (below(4) == 0) model.every = 15 * (1 + below(9));
    if (below(2) == 0) std::tie(model.window_from, model.window_to) = std::pair(below(4), below(4));
    if (model.window_from > model.window_to) model.window_from = 23;
    model.excluded_date = cctz::civil_day(cctz::convert(after, zone)) + below(10);
    INFO(model.json());

    const Schedule schedule = schedule_from(model.json());
    const std::vector<Time> times = model.due_times(zone, after, after + 120h);
    for (std::size_t i = 0; i + 1 < times.size(); ++i, ++checked) {
      const auto gap = static_cast<int>((times[i + 1] - times[i]).count());
      const Time between = times[i] + Duration(below(3) == 0 ? 0 : below(gap));
      INFO(format_time(between));
      REQUIRE(schedule.next_after(between, after) == times[i + 1]);
      const std::size_t first = below(static_cast<int>(i) + 1);
      const Stretch stretch = schedule.stretch(times[first], between);
      REQUIRE(stretch.count == static_cast<std::int64_t>(i - first + 1));
      REQUIRE(stretch.last == times[i]);
    }
  }
  CHECK(checked > 20'000);
}

TEST_CASE("stretch agrees with stepping, for the vectors' expressions") {
  std::ifstream file(ROTA_TESTS_DIR "/vectors/cron.tsv");
  std::string line;
  std::getline(file, line);
  while (std::getline(file, line)) {
    INFO(line);
    const Schedule schedule = cron_in(line.substr(0, line.find('\t')), "Europe/Berlin");
    const Time first = schedule.next_after(parse_time("2027-01-01T00:00:00Z"), {}).value();
    Stretch expected{first, first, 1};
    for (auto due = schedule.next_after(first, {}); due && expected.count < 200;
         due = schedule.next_after(*due, {})) {
      expected = {first, *due, expected.count + 1};
    }
    const Stretch found = schedule.stretch(first, expected.last + 999ms);
    CHECK(found.count == expected.count);
    CHECK(found.last == expected.last);
  }
}

}  // namespace
}  // namespace rota
