#include <boost/container_hash/hash.hpp>

#include "scheduler/api/routes/routes.hpp"
#include "scheduler/api/routes/shared.hpp"
#include "scheduler/api/views/changes.hpp"
#include "scheduler/core/codec.hpp"

namespace rota::api {
namespace {

/// Their dates are copied on the core's thread.
constexpr std::size_t most_dates_in_page = 200'000;

/// What `If-Match` names. It follows from the content, since a calendar keeps no revisions.
std::int32_t digest_of(const Calendar& calendar) {
  std::size_t digest =
      std::hash<std::string>()(calendar.description + calendar.weekdays.to_string());
  for (const auto* dates : {&calendar.holidays, &calendar.workdays}) {
    boost::hash_combine(digest, dates->size());
    for (const Date date : *dates) boost::hash_combine(digest, date.time_since_epoch().count());
  }
  return static_cast<std::int32_t>(digest % std::numeric_limits<std::int32_t>::max());
}

void write_calendar(JsonWriter& json, const CalendarStatus& status) {
  write_calendar_members(json, status.calendar);
  const std::optional<Date> end = status.calendar.covers_until();
  json.key("status").begin_object().field("jobs", status.job_count);
  json.field("covers_until", end ? std::optional(format_date(*end)) : std::nullopt);
  json.field("running_out", status.running_out)
      .field("digest", digest_of(status.calendar))
      .end_object();
}

Call::Step answer_with_calendar(Call& call, CalendarStatus status, int code = 200) {
  return call.finish([&call, status = std::move(status), code] {
    call.send(object_response(status, write_calendar, code));
  });
}

void get_calendars(Call& call) {
  call.visit([&call](const Scheduler& core) {
    const store::Paging paging = call.query().paging();
    store::Page<CalendarStatus> page;
    std::size_t dates = 0;
    for (const std::string& name : core.calendar_names()) {
      if (name <= paging.cursor) continue;
      if (page.items.size() == paging.limit || dates >= most_dates_in_page) {
        page.next_cursor = page.items.back().calendar.name;
        break;
      }
      const Calendar& calendar = page.items.emplace_back(core.calendar_status(name)).calendar;
      dates += calendar.holidays.size() + calendar.workdays.size();
    }
    call.work([&call, page = std::move(page)] { call.send(page_response(page, write_calendar)); });
  });
}

void get_calendar(Call& call) {
  call.visit([&call](const Scheduler& core) {
    answer_with_calendar(call, core.calendar_status(call.segment()))();
  });
}

void post_calendar(Call& call) {
  call.edit([&call, calendar = read_calendar(call.body())](Change& change) {
    if (change.core.find_calendar(calendar.name) != nullptr) {
      throw Error(Cause::conflict,
                  Phrase("calendar_name_taken", "there is already a calendar \"{calendar}\"",
                         calendar.name),
                  "name");
    }
    change.core.put_calendar(calendar);
    change.audit({"calendar.create", "", calendar.name});
    return answer_with_calendar(call, change.core.calendar_status(calendar.name), 201);
  });
}

void put_calendar(Call& call) {
  call.edit([&call, calendar = read_calendar(call.body())](Change& change) {
    const Calendar stored = change.core.calendar_status(call.segment()).calendar;
    if (calendar.name != stored.name) {
      throw Error(
          Cause::invalid,
          Phrase("calendar_renamed", "must be the name in the path: a calendar cannot be renamed"),
          "name");
    }
    if (const auto expected = expected_revision(call); expected && *expected != digest_of(stored)) {
      throw Error(Cause::stale,
                  Phrase("calendar_changed_since_read",
                         "the calendar has changed since you read it; read it again"),
                  "If-Match");
    }
    if (calendar != stored) {
      change.core.put_calendar(calendar);
      change.audit(
          {"calendar.update", "", calendar.name, 0, changed_fields(compare(stored, calendar))});
    }
    return answer_with_calendar(call, change.core.calendar_status(calendar.name));
  });
}

void remove_calendar(Call& call) {
  call.edit([&call](Change& change) {
    change.core.delete_calendar(call.segment());
    change.audit({"calendar.delete", "", call.segment()});
    return call.answer(no_content());
  });
}

}  // namespace

Routes calendar_routes() {
  return {
      {"GET", "/calendars", group_viewer, get_calendars, {"limit", "cursor"}},
      {"POST", "/calendars", administrator, post_calendar},
      {"GET", "/calendars/{name}", group_viewer, get_calendar},
      {"PUT", "/calendars/{name}", administrator, put_calendar},
      {"DELETE", "/calendars/{name}", administrator, remove_calendar},
  };
}

}  // namespace rota::api
