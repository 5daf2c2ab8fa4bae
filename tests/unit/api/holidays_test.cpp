#include <fmt/format.h>
#include <fmt/ranges.h>

#include "scheduler/api/holidays/import.hpp"
#include "tests/support/catch.hpp"

namespace rota::api::holidays {
namespace {

/// The holidays, then `+` and the workdays if there are any. A refusal gives its message.
std::string imported(const std::string& text) {
  try {
    const MarkedDays days = read_holidays(text, 2027, [] {});
    return fmt::format("{}{}{}", fmt::join(days.holidays(), " "),
                       days.workdays().empty() ? "" : " + ", fmt::join(days.workdays(), " "));
  } catch (const Error& error) {
    return error.message();
  }
}

/// The first event's properties start on line 3.
std::string ics(const std::vector<std::string>& events, const std::string& more = "") {
  return fmt::format("BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\n{}\r\nEND:VEVENT\r\n{}END:VCALENDAR\r\n",
                     fmt::join(events, "\r\nEND:VEVENT\r\nBEGIN:VEVENT\r\n"), more);
}

std::string event(const std::string& properties) { return imported(ics({properties})); }

}  // namespace

TEST_CASE("a list has its dates however they are spelled") {
  const std::string text = GENERATE(
      "2027-01-31", "2027/1/31", "2027.01.31", "20270131", "2027年1月31日", "2027 年 1 月 31 号",
      "２０２７－０１－３１", "31/01/2027", "1/31/2027", "31.1.2027", "31 January 2027",
      "31-Jan-2027", "Sunday, January 31st, 2027", "2027-01-31T00:00:00-05:00", "2027/1/31 0:00",
      "\uFEFF# ours, not 2027-05-05\r\n\r\n2027-01-31 # not 2027-05-06\r\n",
      "Holidays 2027\n\ndate,name\n\"2027-01-31\",\"Founders' day, observed\"\n,\n",
      "name;date\r9/11 Memorial;2027-01-31\r", "1\tHoliday #1\t2027-01-31", "2027-01-31 - 1st day",
      "2027-01-31,\"Founders'\nday\"", "2027-01-31,non-working day",
      "2027-01-31,Christmas (observed on next working day)", "[\"2027-01-31\"]");
  CAPTURE(text);
  CHECK(imported(text) == "2027-01-31");
}

TEST_CASE("a range in a list includes both its ends") {
  const std::string text =
      GENERATE("2027-09-30..2027-10-02", "2027-09-30 - 2027-10-02", "2027/9/30~2027/10/2",
               "2027-09-30 to 2027-10-02", "20270930-20271002", "2027-09-30/2027-10-02",
               "2027-09-30–2027-10-02", "2027年9月30日（周四）至10月2日（周六）放假",
               "name,start,end\nAutumn,2027-09-30,2027-10-02", "2027-09-30,2027-10-01,2027-10-02");
  CAPTURE(text);
  CHECK(imported(text) == "2027-09-30 2027-10-01 2027-10-02");
  CHECK(imported("2027年10月1日至2日") == "2027-10-01 2027-10-02");
  CHECK(imported("2027年12月31日至1月1日") == "2027-12-31 2028-01-01");
}

TEST_CASE("a list marks working days by a word on the line or above it") {
  const std::string text =
      GENERATE("2027-10-08\n2027-10-09 补班", "2027-10-08,休\n2027-10-09,班",
               "2027-10-08..2027-10-09\n2027-10-09,Workday", "2027-10-08\n2027-10-09 # 调休上班",
               "补班：\n2027-10-09\n放假：\n2027-10-08");
  CAPTURE(text);
  CHECK(imported(text) == "2027-10-08 + 2027-10-09");
}

TEST_CASE("a day and a month are told apart only if the file proves their order") {
  CHECK_THAT(imported("2027-01-01\n01/02/2027"),
             mentions("line 2: in \"01/02/2027\" either the day or the month could come first"));
  CHECK(imported("01/02/2027\n25/12/2027") == "2027-02-01 2027-12-25");
  CHECK(imported("01/02/2027\n12/25/2027") == "2027-01-02 2027-12-25");
  CHECK_THAT(imported("01/02/2027\n12/25/2027\n26/12/2027"), mentions("line 1: in"));
}

TEST_CASE("a list is refused rather than read in part") {
  CHECK_THAT(imported("2027-01-01\n\n2027-02-30"), mentions("line 3: there is no such date"));
  CHECK_THAT(imported("2027-01-01\nEaster"), mentions("line 2: \"Easter\" has no date"));
  CHECK_THAT(imported("2027-1O-01\n2027-10-02"), mentions("line 1:"));
  CHECK_THAT(imported("Autumn,2027-10-01,2027-10-07"), mentions("join the ends of a range"));
  CHECK_THAT(imported("2027-10-07..2027-10-01"), mentions("ends before it starts"));
  CHECK_THAT(imported("2027-01-01..2072-01-03"), mentions("over 366 days"));
  CHECK_THAT(imported("0027-01-01"), mentions("from 1970 to 2199"));
  CHECK_THAT(imported("date,isOffDay\n2027-10-09,false"), mentions("line 1: a column cannot"));
  CHECK_THAT(imported("date\n"), mentions("no dates"));
  for (const char* text : {"1/2/27", "2027-10-01~07", "1-7 October 2027", "2027/10/1,10/2",
                           "Dec 24 - Dec 26, 2027", "2027年1月1日放假，1月4日上班"}) {
    CHECK_THAT(imported(text), mentions("is not a whole date"));
  }
  std::string years;
  for (int year = 2000; year < 2020; ++year) years += fmt::format("{0}-01-01..{0}-12-31\n", year);
  CHECK_THAT(imported(years), mentions("line 14: a calendar holds up to 5000"));
}

TEST_CASE("an event covers the days from its start up to its end") {
  CHECK(event("DTSTART;VALUE=DATE:20271001") == "2027-10-01");
  CHECK(event("DTSTART:20271001\nDTEND:20271001") == "2027-10-01");
  CHECK(event("DTSTART;VALUE=DATE:20271001\nDTEND;VALUE=DATE:20271003") == "2027-10-01 2027-10-02");
  CHECK(event("DTSTART;VALUE=DATE:20271001\nDURATION:P2D") == "2027-10-01 2027-10-02");
  CHECK(event("DTSTART:20271001T220000\nDURATION:PT3H") == "2027-10-01 2027-10-02");
  CHECK(event("DTSTART:20271001\nBEGIN:VALARM\nDURATION:P9D\nEND:VALARM") == "2027-10-01");
  CHECK(imported("\uFEFF" + ics({"dtstart;VALUE=DA\r\n TE:2027\r\n\t1001"})) == "2027-10-01");
}

TEST_CASE("a timed event has the days of its own zone") {
  CHECK(event("DTSTART;TZID=Asia/Shanghai:20271001T000000\nDTEND:20271001T160000Z") ==
        "2027-10-01");
  const std::string in_utc = "DTSTART:20270930T160000Z\nDTEND:20271001T160000Z";
  CHECK(event(in_utc) == "2027-09-30 2027-10-01");
  CHECK(imported(ics({in_utc}, "X-WR-TIMEZONE:Asia/Shanghai\n")) == "2027-10-01");
  CHECK(imported(ics({"DTSTART;TZID=\"China Standard Time\":20271001T000000\n"
                      "RRULE:FREQ=YEARLY;UNTIL=20280930T160000Z"},
                     "BEGIN:VTIMEZONE\nTZID:China Standard Time\nBEGIN:STANDARD\n"
                     "DTSTART:16010101T000000\nTZOFFSETTO:+0800\nEND:STANDARD\nEND:VTIMEZONE\n")) ==
        "2027-10-01 2028-10-01");
}

TEST_CASE("a repeating event is expanded over a bounded span of years") {
  const std::string thanksgiving =
      event("DTSTART:19411127\nRRULE:FREQ=YEARLY;BYMONTH=11;BYDAY=4TH");
  CHECK(thanksgiving.starts_with("2022-11-24 2023-11-23 "));
  CHECK(thanksgiving.ends_with(" 2037-11-26"));
  CHECK(event("DTSTART:20270101\nRRULE:FREQ=YEARLY;COUNT=4\nEXDATE;VALUE=DATE:20280101,20300101\n"
              "RDATE;VALUE=DATE:20280103\nRDATE;VALUE=PERIOD:20300102T000000/P2D") ==
        "2027-01-01 2028-01-03 2029-01-01 2030-01-02 2030-01-03");
  CHECK(imported(ics({"UID:a\nDTSTART:20270101\nRRULE:FREQ=YEARLY;UNTIL=20290101",
                      "UID:a\nRECURRENCE-ID:20280101\nDTSTART:20280103",
                      "UID:a\nRECURRENCE-ID:20290101\nDTSTART:20290101\nSTATUS:CANCELLED",
                      "UID:b\nDTSTART:20270505\nSTATUS:CANCELLED"})) == "2027-01-01 2028-01-03");
  std::string many = "DTSTART:20270101\nRDATE;VALUE=DATE:";
  for (int i = 0; i < 600; ++i) many += "20270101,";
  CHECK(event(many + "20270102") == "2027-01-01 2027-01-02");
}

TEST_CASE("feeds mark working weekend days, and days that are only notable") {
  const std::string mark =
      GENERATE("SUMMARY:国庆节 补班 第1天", "SUMMARY;LANGUAGE=zh_CN:国庆（班）", "SUMMARY:上班",
               "X-APPLE-SPECIAL-DAY:ALTERNATE-WORKDAY");
  CHECK(imported(ics({"DTSTART:20271001\nSUMMARY:国庆\nDESCRIPTION:10月9日上班",
                      "DTSTART:20271009\n" + mark})) == "2027-10-01 + 2027-10-09");
  CHECK(imported(ics({"DTSTART:20271001\nX-APPLE-SPECIAL-DAY:WORK-HOLIDAY",
                      "DTSTART:20271008\nSUMMARY:寒露"})) == "2027-10-01");
  CHECK(imported(ics({"DTSTART:20270101\nDESCRIPTION:Public holiday",
                      "DTSTART:20270214\nDESCRIPTION:Observance\\nTo hide observances"})) ==
        "2027-01-01");
}

TEST_CASE("an iCalendar file is refused with the line at fault") {
  CHECK_THAT(event("DTSTART:tomorrow"), mentions("line 3: \"DTSTART:tomorrow\" is not valid"));
  CHECK_THAT(event("DTSTART:20270230"), mentions("line 3: there is no such date"));
  CHECK_THAT(event("SUMMARY:Some day"), mentions("line 2: this event has no DTSTART"));
  CHECK_THAT(event("DTSTART:20270102\nDTEND:20270101"), mentions("ends before it starts"));
  CHECK_THAT(event("DTSTART:20270101\nDURATION:P99999999W"), mentions("over 366 days"));
  CHECK_THAT(event("DTSTART:20200101\nRRULE:FREQ=DAILY"), mentions("up to 5000"));
  CHECK_THAT(imported("BEGIN:VCALENDAR\nBEGIN:VEVENT\nDTSTART:20270101\n"), mentions("cut short"));
  CHECK_THAT(event("DTSTART:20270101\nRRULE:FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30"),
             mentions("gives no dates"));
  for (const std::string rule :
       {"FREQ=SECONDLY", "FREQ=YEARLY;BYWEEKNO=999", "NONSENSE", "FREQ=YEARLY;BYMONTH=99",
        "FREQ=DAILY;BYMONTHDAY=-1", "RSCALE=CHINESE;FREQ=YEARLY"}) {
    CHECK_THAT(event("DTSTART:20270101\nRRULE:" + rule), mentions("line 4: the rule \"" + rule));
  }
}

TEST_CASE("an import can be given up in the middle of a rule") {
  int calls = 0;
  const auto impatient = [&] {
    if (++calls > 1000) throw Error(Cause::invalid, "enough");
  };
  CHECK_THROWS_WITH(read_holidays(ics({"DTSTART:16010101\nRRULE:FREQ=DAILY"}), 2027, impatient),
                    "enough");
}

}  // namespace rota::api::holidays
