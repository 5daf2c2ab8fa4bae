#include "scheduler/cli/resource.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <optional>

#include "common/text.hpp"
#include "common/text_file.hpp"
#include "scheduler/cli/progress.hpp"
#include "scheduler/cli/yaml_writer.hpp"

namespace rota::cli {
namespace {

std::optional<Answer> job_named(Client& client, const std::string& group, const std::string& name) {
  if (name.empty()) return std::nullopt;
  std::vector<std::string> labels;
  std::optional<Answer> found;
  client.each(with_query("/jobs", {{"group", group}, {"name", name}}), [&](JsonValue job) {
    labels.push_back(job_label(job));
    found.emplace(job.dump());
  });
  if (labels.size() < 2) return found;
  throw Error(Cause::invalid, fmt::format("several groups have a job \"{}\"; say which: {}", name,
                                          fmt::join(labels, ", ")));
}

}  // namespace

Column::Column(std::string heading, std::function<std::string(JsonValue)> cell)
    : heading(std::move(heading)), cell(std::move(cell)) {}

Column::Column(std::string heading, const char* path)
    : Column(std::move(heading), [path = std::string_view(path)](JsonValue item) {
        std::string text = text_at(item, path);
        if (text.empty() || (path != "at" && path != "next_due" && !path.ends_with("_at")))
          return text;
        return format_time(std::chrono::floor<std::chrono::seconds>(parse_time(text)));
      }) {}

Listing::Listing(const Client& client, std::vector<Column> columns)
    : as_json_(client.wants_json()), columns_(std::move(columns)), rows_(1) {
  json_.begin_array();
  for (const Column& column : columns_) rows_.front().push_back(column.heading);
}

void Listing::add(JsonValue item) {
  if (as_json_) {
    json_.raw(item.dump());
    return;
  }
  Row& row = rows_.emplace_back();
  for (const Column& column : columns_) row.push_back(column.cell(item));
}

void Listing::print() {
  if (as_json_) return print_raw(json_.end_array().take() + '\n');
  if (rows_.size() == 1) return note("Nothing to show.");
  print_raw(format_table(std::move(rows_)));
}

flags::Option& Filters::add(flags::Command& command, const std::string& flag, std::string help,
                            const std::string& parameter) {
  auto& entry = values_.emplace_back(parameter.empty() ? flag : parameter, "");
  return command.option(flag, entry.second, std::move(help));
}

flags::Option& Filters::add_group(flags::Command& command) {
  return group_option(command, values_.emplace_back("group", "").second, "Only this group");
}

void Filters::add_job(flags::Command& command) {
  command.option("job", job_, "Only this job").letter('j').suggest(suggest_from("/jobs"));
  add_group(command);
}

std::string Filters::apply(Client& client, const std::string& path) const {
  http::Fields query(values_.begin(), values_.end());
  if (!job_.empty()) {
    query.emplace_back("job", text_at(find_job(client, job_, group()), "id"));
  }
  return with_query(path, query);
}

std::string Filters::group() const {
  const auto found = std::ranges::find(values_, "group", &http::Fields::value_type::first);
  return found == values_.end() ? "" : found->second;
}

void list_action(flags::Command& command, std::vector<Column> columns, std::size_t default_limit,
                 std::function<std::string(Client&)> path, const Filters* filters) {
  auto& limit = command.keep(default_limit);
  command.option("limit", limit, "The most to list, or 0 for all").letter('L');
  client_action(command, [&limit, filters, columns = std::move(columns),
                          path = std::move(path)](Client& client) {
    Listing listing(client, columns);
    bool more = false;
    std::int64_t count = 0;
    {
      Progress progress("Listing");
      const auto add = [&](JsonValue item) {
        listing.add(item);
        progress.update("Listing", ++count);
      };
      more = client.each(path(client), add, limit == 0 ? Client::all : limit);
    }
    // Only now, since a deleted group still has its history.
    if (count == 0 && filters != nullptr && !filters->group().empty()) {
      client.get("/groups/" + http::url_encode(filters->group()));
    }
    listing.print();
    if (more) note(fmt::format("These are the first {}. --limit lists more.", limit));
    return 0;
  });
}

void list_action(flags::Command& command, std::vector<Column> columns, std::size_t default_limit,
                 const std::string& path, const Filters& filters) {
  list_action(
      command, std::move(columns), default_limit,
      [path, &filters](Client& client) { return filters.apply(client, path); }, &filters);
}

int show(const Client& client, JsonValue object) {
  print_raw(client.wants_json() ? object.dump() + '\n' : to_yaml(object));
  return 0;
}

int report(const Client& client, JsonValue object, std::string_view message) {
  if (client.wants_json()) return show(client, object);
  print_line(message);
  return 0;
}

flags::Option& group_option(flags::Command& command, std::string& target, std::string help) {
  // An unset shell variable must not widen a command to all groups.
  const auto store = [&target](const std::string& name) {
    if (name.empty()) throw Error(Cause::invalid, "is empty");
    target = name;
  };
  return command.option("group", flags::Value{store, "NAME"}, std::move(help))
      .letter('g')
      .suggest(suggest_from("/groups"));
}

std::function<std::string()> name_argument(flags::Command& command, const std::string& collection) {
  auto& name = command.keep<std::string>();
  command.argument("NAME", name, "Its name").required().suggest(suggest_from(collection));
  return [collection, &name] { return collection + '/' + http::url_encode(name); };
}

std::function<std::string()> id_argument(flags::Command& command, const std::string& collection) {
  auto& id = command.keep<std::int64_t>();
  command.argument("ID", id, "Its id").required();
  return [collection, &id] { return fmt::format("{}/{}", collection, id); };
}

void add_view_and_delete(flags::Command& parent, const std::string& collection,
                         int (*print)(const Client&, JsonValue)) {
  auto& view = parent.command("view", "Show a " + parent.name()).alias("get");
  client_action(view, [print, path = name_argument(view, collection)](Client& client) {
    return print(client, client.get(path()));
  });
  auto& remove = parent.command("delete", "Delete a " + parent.name());
  client_action(remove, [&parent, path = name_argument(remove, collection)](Client& client) {
    return report(client, client.send("DELETE", path()), "Deleted the " + parent.name());
  });
}

void add_verb(flags::Command& parent, const std::string& verb, std::string summary) {
  auto& command = parent.command(verb, std::move(summary));
  const auto path = id_argument(command, '/' + parent.name() + 's');
  client_action(command, [&parent, path, verb](Client& client) {
    const Answer item = client.post(path() + '/' + verb);
    return report(client, item,
                  fmt::format("{} {} of {}: {}", parent.name(), text_at(item, "id"),
                              job_label(item), text_at(item, "state")));
  });
}

Answer find_job(Client& client, const std::string& reference, const std::string& group) {
  const std::size_t slash = reference.find('/');
  if (group.empty() && slash != 0 && slash != std::string::npos) {
    const auto job = job_named(client, reference.substr(0, slash), reference.substr(slash + 1));
    if (job) return *job;
  }
  if (const auto job = job_named(client, group, reference)) return *job;
  if (!reference.empty() && reference.find_first_not_of("0123456789") == std::string::npos) {
    Answer job = client.get("/jobs/" + reference);
    if (group.empty() || text_at(job, "group") == group) return job;
  }
  throw Error(Cause::not_found,
              fmt::format("there is no job \"{}\"{}; see `rota job list`", reference,
                          group.empty() ? "" : " in the group " + group));
}

std::function<Answer(Client&)> job_argument(flags::Command& command) {
  auto& reference = command.keep<std::string>();
  auto& group = command.keep<std::string>();
  command.argument("JOB", reference, "NAME, GROUP/NAME or an id")
      .required()
      .suggest(suggest_from("/jobs"));
  group_option(command, group, "The job's group");
  return [&](Client& client) { return find_job(client, reference, group); };
}

std::string job_label(JsonValue object) {
  const std::string name = text_at(object, "name") + text_at(object, "job_name");
  const std::string group = text_at(object, "group");
  return group.empty() && name.empty() ? "(hidden)"
                                       : group + '/' + (name.empty() ? "(deleted)" : name);
}

std::string job_path(JsonValue job) { return "/jobs/" + text_at(job, "id"); }

std::string time_taken(JsonValue item) {
  if (!item.find("started_at") || !item.find("finished_at")) return {};
  const Duration taken =
      std::max<Duration>(item.at("finished_at").time() - item.at("started_at").time(), 0s);
  return format_duration(taken < 10s ? taken : std::chrono::round<std::chrono::seconds>(taken));
}

flags::Value past_time(std::string& target) {
  const auto store = [&target](const std::string& text) {
    if (text.find('-') == std::string::npos) {
      target = format_time(wall_now() - parse_duration(text));
    } else {
      target = format_time(parse_time(text.size() == 10 ? text + "T00:00:00Z" : text));
    }
  };
  return {store, "TIME"};
}

bool confirmed(const std::string& question) {
  if (isatty(STDIN_FILENO) == 0) return true;
  note(question + " [y/N]");
  return (std::getchar() | 0x20) == 'y';
}

std::string ask_password() {
  if (isatty(STDIN_FILENO) == 0) return std::string(split_at(read_text_file("-", 4096), '\n')[0]);
  const auto ask = [](const char* prompt) {
    const char* const typed = getpass(prompt);
    return std::string(typed == nullptr ? "" : typed);
  };
  std::string password = ask("New password: ");
  if (password != ask("Once more: ")) throw Error(Cause::invalid, "the passwords differ");
  return password;
}

}  // namespace rota::cli
