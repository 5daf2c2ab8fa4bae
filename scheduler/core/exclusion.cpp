#include "scheduler/core/exclusion.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/json_reader.hpp"
#include "common/json_writer.hpp"
#include "scheduler/core/members.hpp"

namespace rota {
namespace {

constexpr std::size_t max_excluded_windows = 24;

Duration read_time_of_day(JsonValue json) {
  std::string text(utf8_prefix(json.view(), 32));
  if (text.find(':') == 1) text.insert(0, "0");
  if (text.size() == 5) text += ":00";
  if (text == "24:00:00") return 24h;
  try {
    if (text.size() == 8) return parse_time("1970-01-01T" + text + "Z").time_since_epoch();
  } catch (const Error&) {
    // Reported below, in the terms of this field.
  }
  json.fail(Phrase("bad_time_of_day", "must be a time of day such as 22:00 or 06:30:15"));
}

std::string format_time_of_day(Duration time) {
  const std::string text = fmt::format("{:02}:{:02}", time / 1h, time % 1h / 1min);
  return time % 1min == 0ms ? text : fmt::format("{}:{:02}", text, time % 1min / 1s);
}

}  // namespace

Exclusion Exclusion::read(JsonValue json) {
  json.allow_only({"dates", "windows"});
  Exclusion exclusion;
  if (const auto list = json.find("dates")) exclusion.dates_ = read_dates(*list);
  if (const auto list = json.find("windows")) {
    each_item_up_to(*list, max_excluded_windows, [&](JsonValue item) {
      item.allow_only({"from", "to"});
      const Window window{read_time_of_day(item.at("from")), read_time_of_day(item.at("to"))};
      if (window.from == window.to)
        item.fail(Phrase("window_empty", "is empty; \"from\" and \"to\" must differ"));
      exclusion.windows_.push_back(window);
      exclusion.close(window.from, window.from < window.to ? window.to : 24h);
      if (window.to < window.from) exclusion.close(0h, window.to);
    });
    if (exclusion.open_hours_.empty())
      list->fail(Phrase("windows_cover_day", "cover the whole day; pause the job instead"));
  }
  return exclusion;
}

void Exclusion::close(Duration from, Duration to) {
  std::vector<Window> left;
  for (const Window& open : open_hours_) {
    if (open.from < from) left.push_back({open.from, std::min(open.to, from)});
    if (open.to > to) left.push_back({std::max(open.from, to), open.to});
  }
  open_hours_ = std::move(left);
}

void Exclusion::write(JsonWriter& json) const {
  json.begin_object();
  if (!dates_.empty()) write_dates(json.key("dates"), dates_);
  if (!windows_.empty()) {
    json.key("windows").begin_array();
    for (const Window& window : windows_) {
      json.begin_object().field("from", format_time_of_day(window.from));
      json.field("to", format_time_of_day(window.to)).end_object();
    }
    json.end_array();
  }
  json.end_object();
}

Exclusion::Spell Exclusion::spell_at(Time time, const Zone& zone) const {
  const ZoneSpan& span = zone.span_at(time);
  const auto today = std::chrono::floor<std::chrono::days>(span.local(time));
  const auto until = [&span](bool excluded, LocalTime end) {
    return Spell{excluded, std::min(span.instant(end), span.end)};
  };
  const auto date = std::ranges::lower_bound(dates_, today);
  if (date != dates_.end() && *date == today) return until(true, today + 24h);
  if (windows_.empty()) return date == dates_.end() ? Spell{false, span.end} : until(false, *date);

  const Duration now = span.local(time) - today;
  const auto open = std::ranges::upper_bound(open_hours_, now, {}, &Window::to);
  if (open == open_hours_.end()) return until(true, today + 24h);
  return now < open->from ? until(true, today + open->from) : until(false, today + open->to);
}

}  // namespace rota
