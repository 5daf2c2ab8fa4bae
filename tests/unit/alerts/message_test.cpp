#include "scheduler/alerts/message.hpp"

#include "tests/support/catch.hpp"
#include "tests/unit/alerts/samples.hpp"

namespace rota::alerts {

TEST_CASE("a message names the job, the cause and the last log lines, and links to the run") {
  Message message = samples::failures(1, "report", "reading\r\n\n\x1b[1;31mdisk full\x1b[0m\n");
  message.notices[0].alert.repeats = 59;
  CHECK(text_of(message, 4000) ==
        "[Rota] billing/report failed\n"
        "Cause: exit code 3\n"
        "Held back since the last alert: 59\n"
        "Executor: worker-1\n"
        "Time: 2023-11-14T22:13:20Z\n"
        "https://rota.example/#/runs/42\n"
        "\n"
        "Last log lines:\n"
        "| reading\n"
        "| disk full");
}

TEST_CASE("an alert without a job names its executor or its group") {
  Message message = samples::failures(1);
  Alert& alert = message.notices[0].alert;
  alert = {.event = AlertEvent::executor_offline, .group = "billing", .executor = "worker-1"};
  CHECK(subject_of(message) == "[Rota] executor worker-1 of group billing is offline");
  CHECK(link_of(message, alert) == "https://rota.example/#/executors");
  alert = {.event = AlertEvent::no_executors, .group = "billing"};
  CHECK(subject_of(message) == "[Rota] group billing has no executors");
}

TEST_CASE("an alert about a fire gives its due date, alone and in a list") {
  for (const int count : {1, 2}) {
    Message message = samples::failures(count);
    Alert& alert = message.notices[0].alert;
    alert.scheduled_at = parse_time("2026-11-30T23:30:00Z");
    alert.scheduled_date = "2026-12-01";
    CHECK_THAT(text_of(message, 4000),
               mentions(count == 1 ? "failed\nDue: 2026-12-01 (2026-11-30T23:30:00Z)\nCause"
                                   : "- billing/report failed (due 2026-12-01): exit code 3"));
  }
}

TEST_CASE("a late fire and a calendar that runs out have their own words") {
  Message message = samples::failures(1);
  Alert& alert = message.notices[0].alert;
  alert.event = AlertEvent::late;
  CHECK(subject_of(message) == "[Rota] billing/report is late");
  alert = {.event = AlertEvent::calendar_ending, .group = "billing"};
  CHECK(subject_of(message) == "[Rota] group billing uses a calendar that is running out");
  CHECK(link_of(message, alert) == "https://rota.example/#/calendars");
}

TEST_CASE("a message that is too long keeps its link and its newest log lines") {
  std::string log;
  for (int line = 1; line <= 50; ++line) log += "line " + std::to_string(line) + "\n";
  const std::string text = text_of(samples::failures(1, "report", log), 180);
  CHECK(text.size() <= 180);
  CHECK_THAT(text, mentions("/#/runs/42") && mentions("| line 50") && !mentions("line 45"));
}

TEST_CASE("a storm is counted in full and listed as far as there is room") {
  CHECK(text_of(samples::failures(10'000), 260) ==
        "[Rota] 10000 alerts: 10000 failed\n"
        "- billing/report failed: exit code 3 https://rota.example/#/runs/42\n"
        "- billing/report failed: exit code 3 https://rota.example/#/runs/43\n"
        "and 9998 more\n"
        "All alerts: https://rota.example/#/alerts");
}

TEST_CASE("any bytes become one line of valid text") {
  CHECK(one_line(std::string("a\r\nb\0c\xff", 7), 100) == "a  b c\uFFFD");
  CHECK(one_line("日本語", 7) == "日本…");
  CHECK(one_line("cut off \x1b[3", 100) == "cut off");
}

}  // namespace rota::alerts
