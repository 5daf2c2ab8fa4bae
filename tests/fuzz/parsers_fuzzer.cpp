// A libFuzzer target for the parsers of durations, cron expressions and schedules. Whatever they
// accept must read back as it was written, and its due times must agree with their count.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "common/json_reader.hpp"
#include "common/json_writer.hpp"
#include "scheduler/core/schedule.hpp"

namespace rota {
namespace {

void expect(bool holds, const char* claim) {
  if (holds) return;
  std::fprintf(stderr, "not true: %s\n", claim);
  std::abort();
}

void check_due_times(const Schedule& schedule, Time after) {
  const std::optional<Time> first = schedule.next_after(after, after);
  if (!first) return;
  expect(*first > after, "a due time comes after the time asked about");
  if (schedule.kind() == Schedule::Kind::delay) return;
  Stretch stepped{*first, *first, 1};
  while (stepped.count < 8) {
    const std::optional<Time> next = schedule.next_after(stepped.last, after);
    if (!next) break;
    expect(*next > stepped.last, "due times rise");
    expect(schedule.next_after(*next - 1ms, after) == next, "a due time is found from anywhere");
    stepped = {*first, *next, stepped.count + 1};
  }
  const Stretch counted = schedule.stretch(*first, stepped.last);
  expect(counted.count == stepped.count && counted.last == stepped.last, "stretch agrees");
}

void fuzz_schedule(std::string_view text) {
  JsonDocument document;
  Schedule schedule;
  try {
    schedule = Schedule::read(document.parse(text));
  } catch (const Error&) {
    return;
  }
  JsonWriter json;
  schedule.write(json);
  expect(Schedule::read(document.parse(json.take())) == schedule, "a schedule reads back");
  for (const auto* after : {"1970-01-01T00:00:00Z", "2027-03-14T06:59:58Z", "2027-11-07T05:59:58Z",
                            "2199-12-31T23:59:58Z", "9999-12-31T23:59:58Z"}) {
    check_due_times(schedule, parse_time(after));
  }
}

void fuzz_cron(std::string_view text) {
  JsonWriter json;
  json.begin_object().field("cron", text).field("timezone", "America/New_York").end_object();
  fuzz_schedule(json.take());
}

void fuzz_duration(std::string_view text) {
  Duration duration{};
  try {
    duration = parse_duration(text);
  } catch (const Error&) {
    return;
  }
  expect(parse_duration(format_duration(duration)) == duration, "a duration reads back");
}

}  // namespace
}  // namespace rota

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  if (text.starts_with('{')) {
    rota::fuzz_schedule(text);
  } else {
    rota::fuzz_cron(text);
    rota::fuzz_duration(text);
  }
  return 0;
}
