#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "scheduler/cli/commands.hpp"
#include "scheduler/cli/pacer.hpp"
#include "scheduler/cli/progress.hpp"
#include "scheduler/cli/resource.hpp"

namespace rota::cli {
namespace {

/// The states of a backfill's dates, those that need attention first.
constexpr std::array date_states{"failed", "cancelled", "running", "pending", "succeeded"};

std::int64_t dates_in(JsonValue backfill, std::string_view state) {
  return backfill.at("dates").at(state).integer();
}

std::int64_t dates_ended(JsonValue backfill) {
  return backfill.at("total").integer() - dates_in(backfill, "pending") -
         dates_in(backfill, "running");
}

/// "363 succeeded, 2 failed".
std::string describe_dates(JsonValue backfill) {
  std::vector<std::string> parts;
  for (const char* state : {"succeeded", "failed", "cancelled", "running", "pending"}) {
    const std::int64_t count = dates_in(backfill, state);
    if (count > 0) parts.push_back(fmt::format("{} {}", count, state));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string describe_backfill(JsonValue backfill) {
  return fmt::format("Backfill {} of {}: {}; {}: {}", text_at(backfill, "id"), job_label(backfill),
                     text_at(backfill, "state"), counted(backfill.at("total").integer(), "date"),
                     describe_dates(backfill));
}

int await_backfill(Client& client, Answer backfill) {
  const std::string id = text_at(backfill, "id");
  client.be_patient(follow_patience);
  note(describe_backfill(backfill));
  {
    Progress progress("Waiting");
    for (Pacer pacer; text_at(backfill, "state") == "running";) {
      const std::int64_t failed = dates_in(backfill, "failed");
      progress.update(failed > 0 ? fmt::format("Dates ended ({} failed)", failed) : "Dates ended",
                      dates_ended(backfill), backfill.at("total").integer());
      pacer.wait(false);
      backfill = client.get("/backfills/" + id);
    }
  }
  report(client, backfill, describe_backfill(backfill));
  const std::string state = text_at(backfill, "state");
  if (state == "succeeded") return 0;
  note(
      fmt::format("`rota backfill view {0}` shows what is missing, and `rota backfill rerun {0}` "
                  "repairs it.",
                  id));
  return state == "cancelled" ? 130 : 1;
}

bool& wait_option(flags::Command& command) {
  auto& waits = command.keep(false);
  command.option("wait", waits, "Until it has ended; exit with 1 if it fails, 130 if cancelled");
  return waits;
}

/// Dates against steps. Each page of dates names its own steps, since jobs change.
class Grid {
 public:
  /// Adds the dates at `path` until it has `limit` in all.
  void fetch(Client& client, const std::string& path, std::size_t limit) {
    for (std::string cursor; rows_.size() < limit;) {
      const std::size_t wanted = std::min<std::size_t>(limit - rows_.size(), 1000);
      const Answer page =
          client.get(with_query(path, {{"limit", std::to_string(wanted)}, {"cursor", cursor}}));
      add_page(page);
      cursor = text_at(page, "next_cursor");
      if (cursor.empty()) return;
    }
  }

  std::size_t size() const { return rows_.size(); }

  void print(const std::string& own_group) const {
    std::vector<Row> table{{"DATE", "DUE", "FLOW", "STATE"}};
    for (const auto& [group, name] : steps_) {
      table.front().push_back(group.empty()        ? "(hidden)"
                              : group == own_group ? name
                                                   : fmt::format("{}/{}", group, name));
    }
    for (const auto& [due, date] : rows_) {
      Row& row = table.emplace_back();
      for (const char* path : {"scheduled_date", "scheduled_at", "flow", "state"}) {
        row.push_back(text_at(date.item, path));
      }
      row.insert(row.end(), date.states.begin(), date.states.end());
      row.resize(table.front().size());
    }
    print_raw(format_table(std::move(table)));
    if (steps_omitted_) note("Some steps are left out. `rota flow view` shows all of a date's.");
  }

  /// The members `steps` and `items`, as in one page of the API.
  void write(JsonWriter& json) const {
    json.key("steps").begin_array();
    for (const std::string& step : steps_as_json_) json.raw(step);
    json.end_array().field_if_set("steps_omitted", steps_omitted_).key("items").begin_array();
    for (const auto& [due, date] : rows_) {
      json.begin_object();
      date.item.each_member([&](std::string_view key, JsonValue value) {
        if (key != "steps") json.key(key).raw(value.dump());
      });
      json.key("steps").begin_array();
      for (std::size_t i = 0; i < steps_.size(); ++i) {
        i < date.states.size() && !date.states[i].empty() ? json.value(date.states[i])
                                                          : json.null();
      }
      json.end_array().end_object();
    }
    json.end_array();
  }

 private:
  struct Date {
    JsonValue item;
    Row states;
  };

  void add_page(const Answer& page) {
    pages_.push_back(page);
    steps_omitted_ = steps_omitted_ || text_at(page, "steps_omitted") == "true";
    std::vector<std::size_t> columns;
    std::size_t hidden = 0;
    page.at("steps").each_item([&](JsonValue step) {
      const std::pair key(text_at(step, "group"),
                          step.find("job") ? text_at(step, "job_name") : std::to_string(hidden++));
      columns.push_back(std::ranges::find(steps_, key) - steps_.begin());
      if (columns.back() < steps_.size()) return;
      steps_.push_back(key);
      steps_as_json_.push_back(step.dump());
    });
    page.at("items").each_item([&](JsonValue item) {
      Row states(steps_.size());
      std::size_t index = 0;
      item.at("steps").each_item([&](JsonValue state) {
        states[columns.at(index++)] = state.is_null() ? "" : state.view();
      });
      rows_[item.at("scheduled_at").time()] = {item, std::move(states)};
    });
  }

  /// They hold the items.
  std::vector<Answer> pages_;
  /// Each step's group and name.
  std::vector<std::pair<std::string, std::string>> steps_;
  std::vector<std::string> steps_as_json_;
  std::map<Time, Date> rows_;
  bool steps_omitted_ = false;
};

int show_backfill(Client& client, const std::string& path, const std::string& state,
                  std::size_t limit) {
  const Answer backfill = client.get(path);
  const auto total = static_cast<std::size_t>(state.empty() ? backfill.at("total").integer()
                                                            : dates_in(backfill, state));
  Grid grid;
  if (limit == 0 || total <= limit || !state.empty()) {
    grid.fetch(client, with_query(path + "/dates", {{"state", state}}),
               limit == 0 ? Client::all : limit);
  } else {
    // One bad day in a year must not be the one that is cut off.
    for (const char* each : date_states) grid.fetch(client, path + "/dates?state=" + each, limit);
  }
  if (client.wants_json()) {
    JsonWriter json;
    json.begin_object();
    backfill.each_member(
        [&](std::string_view key, JsonValue value) { json.key(key).raw(value.dump()); });
    grid.write(json);
    show(client, Answer(json.end_object().take()));
  } else {
    const std::string concurrency = text_at(backfill, "concurrency");
    print_line(describe_backfill(backfill));
    print_line(fmt::format("From {} to {}{}, with dates in {}, by {}", text_at(backfill, "from"),
                           text_at(backfill, "to"),
                           concurrency.empty() ? "" : ", " + concurrency + " at a time",
                           text_at(backfill, "timezone"), text_at(backfill, "actor")));
    if (grid.size() > 0) print_raw("\n"), grid.print(text_at(backfill, "group"));
  }
  if (grid.size() == limit && limit < total) {
    note(fmt::format("These are {} of {} dates{}. --limit 0 shows all.", limit, total,
                     state.empty() ? ", chosen from the unsuccessful ones first" : ""));
  }
  return 0;
}

void add_backfill_list(flags::Command& backfill) {
  auto& command = backfill.command("list", "List backfills, newest first").alias("ls");
  auto& filters = command.keep<Filters>();
  filters.add_job(command);
  const auto ended = [](JsonValue item) {
    return fmt::format("{}/{}", dates_ended(item), text_at(item, "total"));
  };
  list_action(command,
              {{"ID", "id"},
               {"JOB", job_label},
               {"STATE", "state"},
               {"ENDED", ended},
               {"FAILED", "dates.failed"},
               {"FROM", "from"},
               {"TO", "to"},
               {"BY", "actor"}},
              30, "/backfills", filters);
}

void add_backfill_view(flags::Command& backfill) {
  auto& command =
      backfill.command("view", "Show its progress, and each step of each date").alias("get");
  auto& state = command.keep<std::string>();
  auto& limit = command.keep<std::size_t>(40);
  const auto choose = [&state](std::size_t index) { state = date_states.at(index); };
  command
      .option("state", flags::one_of({date_states.begin(), date_states.end()}, choose),
              "Only the dates in this state")
      .letter('s');
  command.option("limit", limit, "The most dates to show, or 0 for all").letter('L');
  command.example("rota backfill view 7 --state failed");
  client_action(command, [&, path = id_argument(command, "/backfills")](Client& client) {
    return show_backfill(client, path(), state, limit);
  });
}

void add_backfill_rerun(flags::Command& backfill) {
  auto& command = backfill.command("rerun", "Repair its failed and cancelled dates");
  auto& waits = wait_option(command);
  command.details("Only the steps and items that went wrong run again, and then what they held up.")
      .example("rota backfill rerun 7 --wait");
  client_action(command, [&waits, path = id_argument(command, "/backfills")](Client& client) {
    const Answer answer = client.post(path() + "/rerun");
    const std::string news = "Rerunning " + counted(answer.at("rerun").integer(), "date");
    if (answer.find("more_to_rerun"))
      note("The group has no room for the other dates yet. Repeat this when some have ended.");
    if (!waits) return report(client, answer, news);
    note(news);
    return await_backfill(client, answer);
  });
}

/// A bare date goes as it is, since only the scheduler knows the zone whose day it means.
flags::Value date_or_past_time(std::string& target) {
  const auto store = [&target](const std::string& text) {
    const bool is_date = text.size() == 10 && text[4] == '-';
    is_date ? void(target = text) : past_time(target).store(text);
  };
  return {store, "TIME"};
}

int show_due_times(const Client& client, JsonValue answer) {
  if (client.wants_json()) return show(client, answer);
  std::vector<std::string_view> dates;
  answer.at("scheduled_dates").each_item([&](JsonValue date) { dates.push_back(date.view()); });
  auto date = dates.begin();
  answer.at("times").each_item(
      [&](JsonValue time) { print_line(fmt::format("{}  {}", *date++, time.view())); });
  note(fmt::format("Would queue {}, from {} to {} (dry run: nothing was changed)",
                   counted(answer.at("total").integer(), "fire"), text_at(answer, "from"),
                   text_at(answer, "to")));
  return 0;
}

}  // namespace

void add_job_backfill(flags::Command& job) {
  auto& command = job.command("backfill", "Fire the due times of a past range");
  auto& from = command.keep<std::string>();
  auto& to = command.keep<std::string>();
  auto& concurrency = command.keep(0);
  auto& dry_run = command.keep(false);
  command.option("from", date_or_past_time(from), "A date, a time or a duration ago").required();
  command.option("to", date_or_past_time(to), "Likewise").required();
  flags::Value bound = flags::between(concurrency, 1, 1000);
  bound.shown_default.clear();
  command.option("concurrency", std::move(bound), "How many dates go at once, each with its flow");
  command.option("dry-run", dry_run, "Only print the dates and their due times");
  auto& waits = wait_option(command);
  command.details("A date is a whole day in the schedule's zone, and both ends count.")
      .example("rota job backfill dump --from 2026-01-01 --to 2026-12-31 --concurrency 4 --wait");
  client_action(command, [&, find = job_argument(command)](Client& client) {
    JsonWriter json;
    json.begin_object().field("from", from).field("to", to).field_if_set("dry_run", dry_run);
    json.field_if_set("concurrency", concurrency).end_object();
    const Answer answer = client.post(job_path(find(client)) + "/backfill", json.take());
    if (const auto warnings = answer.find("warnings")) {
      warnings->each_item(
          [](JsonValue warning) { note("Warning: " + printable(text_at(warning, "message"))); });
    }
    if (dry_run) return show_due_times(client, answer);
    if (waits) return await_backfill(client, answer);
    return report(
        client, answer,
        fmt::format("Queued {} as backfill {}", counted(answer.at("total").integer(), "fire"),
                    text_at(answer, "id")));
  });
}

void add_backfill_commands(flags::Command& rota) {
  auto& backfill =
      rota.command("backfill", "See, cancel and repair backfills", work_heading).alias("backfills");
  backfill.details("`rota job backfill` starts one.");
  add_backfill_list(backfill);
  add_backfill_view(backfill);
  add_verb(backfill, "cancel", "Cancel the dates that have not ended");
  add_backfill_rerun(backfill);
}

}  // namespace rota::cli
