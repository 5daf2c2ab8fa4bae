#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "common/text_file.hpp"
#include "scheduler/cli/commands.hpp"
#include "scheduler/cli/resource.hpp"

namespace rota::cli {
namespace {

constexpr std::size_t max_holiday_file_bytes = 4 << 20;

using Dates = std::set<std::string>;

Dates dates_at(JsonValue object, std::string_view member) {
  Dates dates;
  if (const auto list = object.find(member)) {
    list->each_item([&](JsonValue date) { dates.emplace(date.view()); });
  }
  return dates;
}

/// Has the scheduler read an iCalendar file or a list of dates. `source` names it in a refusal.
Answer read_dates(Client& client, const std::string& source, std::string_view text) {
  try {
    return client.post("/calendars/import",
                       JsonWriter().begin_object().field("text", text).end_object().take());
  } catch (const Error& error) {
    if (error.field() != "text") throw;
    throw Error(error.cause(), fmt::format("{}: {}", source, error.message()));
  }
}

/// The dates and ranges that a flag was given.
Dates dates_of_flag(Client& client, const char* flag, const std::vector<std::string>& values) {
  if (values.empty()) return {};
  const Answer read = read_dates(client, flag, fmt::to_string(fmt::join(values, "\n")));
  Dates dates = dates_at(read, "holidays");
  dates.merge(dates_at(read, "workdays"));
  return dates;
}

/// A calendar on its way to the scheduler.
struct CalendarDraft {
  std::string name;
  std::string description;
  /// As JSON, or empty for the default.
  std::string weekdays;
  Dates holidays;
  Dates workdays;

  static CalendarDraft of(JsonValue calendar) {
    return {text_at(calendar, "name"), text_at(calendar, "description"),
            calendar.at("weekdays").dump(), dates_at(calendar, "holidays"),
            dates_at(calendar, "workdays")};
  }

  void remove(const Dates& dates) {
    for (const std::string& date : dates) holidays.erase(date), workdays.erase(date);
  }

  /// The newer word on a date replaces the older.
  void add(const Dates& days_off, const Dates& days_worked) {
    remove(days_off);
    remove(days_worked);
    holidays.insert(days_off.begin(), days_off.end());
    workdays.insert(days_worked.begin(), days_worked.end());
  }

  std::string body() const {
    JsonWriter json;
    json.begin_object().field("name", name).field("description", description);
    if (!weekdays.empty()) json.key("weekdays").raw(weekdays);
    json.field("holidays", std::vector(holidays.begin(), holidays.end()));
    json.field("workdays", std::vector(workdays.begin(), workdays.end()));
    return json.end_object().take();
  }
};

struct CalendarFlags {
  std::optional<std::string> description;
  std::vector<std::string> weekdays, holidays, workdays, removed;

  /// `verb` goes in front of the flags for dates.
  void declare(flags::Command& command, const std::string& verb) {
    command.option("weekdays", weekdays, "The days of a working week, at first mon,tue,wed,thu,fri")
        .value_name("DAY,...")
        .suggest([] {
          return std::vector<std::string>{"mon", "tue", "wed", "thu", "fri", "sat", "sun"};
        });
    command.option(verb + "holidays", holidays, "Days off: dates, and ranges as FIRST..LAST")
        .value_name("DATE,...");
    command
        .option(verb + "workdays", workdays, "Days that are worked although the week has them off")
        .value_name("DATE,...");
    command.option("description",
                   flags::Value{[this](const std::string& text) { description = text; }},
                   "Whose calendar it is");
  }

  CalendarDraft over(Client& client, CalendarDraft draft) const {
    if (description) draft.description = *description;
    if (!weekdays.empty()) draft.weekdays = JsonWriter().value(weekdays).take();
    draft.remove(dates_of_flag(client, "the dates to remove", removed));
    draft.add(dates_of_flag(client, "the holidays", holidays),
              dates_of_flag(client, "the workdays", workdays));
    return draft;
  }
};

/// Saves what `edit` makes of the stored calendar, afresh if someone else's edit comes in between.
Answer save_edited(Client& client, const std::string& path,
                   const std::function<CalendarDraft(CalendarDraft)>& edit) {
  for (int tries_left = 20;; --tries_left) {
    const Answer stored = client.get(path);
    try {
      return client.send("PUT", path, edit(CalendarDraft::of(stored)).body(),
                         {{"If-Match", '"' + text_at(stored, "status.digest") + '"'}});
    } catch (const Error& error) {
      if (error.cause() != Cause::stale || tries_left == 0) throw;
    }
  }
}

std::string describe_cover(JsonValue calendar) {
  const std::string until = text_at(calendar, "status.covers_until");
  return text_at(calendar, "status.running_out") == "true" ? until + " (running out)" : until;
}

void warn_if_running_out(JsonValue calendar) {
  if (text_at(calendar, "status.running_out") != "true") return;
  note(
      fmt::format("The calendar {0} is running out: it has no dates after {1}. Add the next "
                  "year's with `rota calendar import {0} -f FILE`.",
                  text_at(calendar, "name"), text_at(calendar, "status.covers_until")));
}

int report_calendar(const Client& client, JsonValue calendar, const std::string& message) {
  report(client, calendar, message);
  warn_if_running_out(calendar);
  return 0;
}

int show_calendar(const Client& client, JsonValue calendar) {
  show(client, calendar);
  warn_if_running_out(calendar);
  return 0;
}

void add_calendar_list(flags::Command& calendar) {
  const auto count_of = [](const char* member) {
    return [member](JsonValue item) { return std::to_string(item.at(member).size()); };
  };
  list_action(calendar.command("list", "List calendars").alias("ls"),
              {{"NAME", "name"},
               {"WEEKDAYS", "weekdays"},
               {"HOLIDAYS", count_of("holidays")},
               {"WORKDAYS", count_of("workdays")},
               {"COVERS UNTIL", describe_cover},
               {"JOBS", "status.jobs"},
               {"DESCRIPTION", "description"}},
              0, [](Client&) { return "/calendars"; });
}

void add_calendar_create(flags::Command& calendar) {
  auto& command = calendar.command("create", "Create a calendar");
  auto& name = command.keep<std::string>();
  auto& given = command.keep<CalendarFlags>();
  command.argument("NAME", name, "Its name").required();
  given.declare(command, "");
  command.example("rota calendar create office --holidays 2027-01-01,2027-12-24..2027-12-31");
  client_action(command, [&](Client& client) {
    return report_calendar(client, client.post("/calendars", given.over(client, {name}).body()),
                           "Created the calendar " + name);
  });
}

void add_calendar_edit(flags::Command& calendar) {
  auto& command = calendar.command("edit", "Change what is given, and keep the rest");
  auto& given = command.keep<CalendarFlags>();
  given.declare(command, "add-");
  command.option("remove", given.removed, "Dates that follow the week again")
      .value_name("DATE,...");
  command.example("rota calendar edit office --add-holidays 2027-05-07 --remove 2027-12-31");
  client_action(command, [&given, path = name_argument(command, "/calendars")](Client& client) {
    const Answer saved = save_edited(
        client, path(), [&](CalendarDraft draft) { return given.over(client, std::move(draft)); });
    return report_calendar(client, saved, "Saved the calendar " + text_at(saved, "name"));
  });
}

struct HolidayImport {
  std::string name;
  std::string file;
  bool replace = false;
  bool dry_run = false;
};

/// Prints the dates that a list gains and loses.
void print_date_changes(std::string_view kind, const Dates& before, const Dates& after) {
  Dates all = before;
  all.insert(after.begin(), after.end());
  for (const std::string& date : all) {
    if (before.contains(date) == after.contains(date)) continue;
    print_line(fmt::format("{} {} {}", after.contains(date) ? '+' : '-', date, kind));
  }
}

int import_into_calendar(Client& client, const HolidayImport& options) {
  const Answer read = read_dates(client, shown_path(options.file),
                                 read_text_file(options.file, max_holiday_file_bytes));
  const std::string path = "/calendars/" + http::url_encode(options.name);
  const std::optional<Answer> stored = client.find(path);
  const CalendarDraft before = stored ? CalendarDraft::of(*stored) : CalendarDraft{options.name};
  const auto with_file = [&](CalendarDraft draft) {
    if (options.replace) draft.holidays = draft.workdays = {};
    draft.add(dates_at(read, "holidays"), dates_at(read, "workdays"));
    return draft;
  };
  const CalendarDraft after = with_file(before);

  const std::string summary = fmt::format(
      "the calendar {}: {} and {} from the file, {} and {} in all", options.name,
      counted(read.at("holidays").size(), "holiday"),
      counted(read.at("workdays").size(), "workday"), after.holidays.size(), after.workdays.size());
  if (!options.dry_run) {
    const Answer saved =
        stored ? save_edited(client, path, with_file) : client.post("/calendars", after.body());
    return report_calendar(client, saved, (stored ? "Saved " : "Created ") + summary);
  }
  if (!client.wants_json()) {
    print_date_changes("holiday", before.holidays, after.holidays);
    print_date_changes("workday", before.workdays, after.workdays);
  }
  return report(client, Answer(after.body()), (stored ? "Would save " : "Would create ") + summary);
}

void add_calendar_import(flags::Command& calendar) {
  auto& command =
      calendar.command("import", "Add the dates of a file to a new or existing calendar");
  auto& options = command.keep<HolidayImport>();
  command.argument("NAME", options.name, "The calendar")
      .required()
      .suggest(suggest_from("/calendars"));
  command.option("file", options.file, "iCalendar (.ics) or a list of dates; - for standard input")
      .letter('f')
      .value_name("FILE")
      .required();
  command.option("replace", options.replace, "Drop the calendar's other holidays and workdays");
  command.option("dry-run", options.dry_run, "Show the dates that would come and go");
  command.details("Dates are holidays, unless they are marked with a word such as workday or 补班.")
      .example("rota calendar import china -f holidays.ics --dry-run")
      .example("rota calendar import office -f holidays.csv --replace");
  client_action(command, [&](Client& client) { return import_into_calendar(client, options); });
}

}  // namespace

void add_calendar_commands(flags::Command& rota) {
  auto& calendar =
      rota.command("calendar", "Say which days are working days", work_heading).alias("calendars");
  add_calendar_list(calendar);
  add_calendar_create(calendar);
  add_calendar_edit(calendar);
  add_calendar_import(calendar);
  add_view_and_delete(calendar, "/calendars", show_calendar);
}

}  // namespace rota::cli
