#include "scheduler/cli/apply.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/text.hpp"
#include "common/text_file.hpp"
#include "scheduler/cli/commands.hpp"
#include "scheduler/cli/definitions.hpp"
#include "scheduler/cli/progress.hpp"
#include "scheduler/cli/resource.hpp"
#include "scheduler/cli/yaml_writer.hpp"

namespace rota::cli {
namespace {

constexpr std::array<std::string_view, 4> manifest_lists{"groups", "pools", "calendars", "jobs"};

bool is_manifest_list(std::string_view key) {
  return std::ranges::find(manifest_lists, key) != manifest_lists.end();
}

struct ApplyOptions {
  std::vector<std::string> files;
  bool dry_run = false;
  bool prune = false;
};

/// Several files, sent as one request.
class Manifest {
 public:
  explicit Manifest(const std::vector<std::string>& paths) {
    for (const std::string& path : paths) {
      const DefinitionFile& file = files_.emplace_back(path);
      file.checked([&] { check_top_level(file.root(), path); });
    }
  }

  std::string request(const ApplyOptions& options) const {
    const auto has_jobs = [](const DefinitionFile& file) {
      return file.root().find("jobs").has_value();
    };
    // A file that was cut short must not delete every job of its groups.
    if (options.prune && std::ranges::none_of(files_, has_jobs)) {
      throw Error(Cause::invalid,
                  "--prune needs a `jobs` list; to delete them all, write `jobs: []`");
    }
    std::set<std::string> groups;
    JsonWriter json;
    json.begin_object().field("dry_run", options.dry_run);
    for (const std::string_view list : manifest_lists) {
      json.key(list).begin_array();
      for (const DefinitionFile& file : files_) {
        const auto items = file.root().find(list);
        if (!items) continue;
        file.checked([&] {
          items->each_item([&](JsonValue item) {
            if (list == "groups") groups.emplace(item.at("name").view());
            if (list == "jobs") groups.emplace(item.at("group").view());
            json.raw(item.dump());
          });
        });
      }
      json.end_array();
    }
    if (options.prune) json.field("prune", std::vector(groups.begin(), groups.end()));
    return json.end_object().take();
  }

  /// Turns a field of the request, such as `jobs[12].name`, into a place in one of the files.
  Error locate(const Error& error) const {
    const std::string& field = error.field();
    const std::string list = field.substr(0, field.find('['));
    if (list == field || !is_manifest_list(list)) return error;
    std::size_t index = std::stoul(field.substr(list.size() + 1));
    for (const DefinitionFile& file : files_) {
      const std::size_t count = file.root().find(list) ? file.root().at(list).size() : 0;
      if (index < count) {
        const std::string rest = field.substr(field.find(']'));
        return file.locate(
            {error.cause(), error.message(), fmt::format("{}[{}{}", list, index, rest)});
      }
      index -= count;
    }
    return error;
  }

 private:
  static void check_top_level(JsonValue root, const std::string& path) {
    std::set<std::string_view> seen;
    root.each_member([&](std::string_view key, JsonValue value) {
      if (key.starts_with("x-")) return;
      if (!is_manifest_list(key)) {
        value.fail(Phrase::verbatim(
            "unknown field; the top level has groups, pools, calendars, jobs and, for anchors, "
            "x-NAME"));
      }
      if (!seen.insert(key).second) value.fail(Phrase::verbatim("appears twice"));
    });
    if (seen.empty()) throw Error(Cause::invalid, shown_path(path) + " has no groups and no jobs");
  }

  std::vector<DefinitionFile> files_;
};

void print_marked(char mark, std::string_view yaml) {
  for (const std::string_view line : split_at(yaml.substr(0, yaml.size() - 1), '\n')) {
    print_line(fmt::format("{}   {}", mark, line));
  }
}

void print_field(char mark, std::string_view name, std::string_view value) {
  JsonWriter json;
  json.begin_object().key(name).raw(value).end_object();
  print_marked(mark, to_yaml(Answer(json.take())));
}

/// A calendar has hundreds of dates, so only those that come or go are shown.
void print_list_change(std::string_view name, JsonValue before, JsonValue after) {
  const auto print_missing = [&](char mark, JsonValue from, JsonValue in) {
    std::set<std::string_view> present;
    in.each_item([&](JsonValue item) { present.insert(item.view()); });
    std::vector<std::string_view> missing;
    from.each_item([&](JsonValue item) {
      if (!present.contains(item.view())) missing.push_back(item.view());
    });
    if (!missing.empty()) print_field(mark, name, JsonWriter().value(missing).take());
  };
  print_missing('-', before, after);
  print_missing('+', after, before);
}

void print_new(JsonValue definition) {
  definition.each_member([](std::string_view key, JsonValue value) {
    if (key == "name" || key == "group") return;
    print_field('+', key, key == "secrets" || key == "token" ? "\"(secret)\"" : value.dump());
  });
}

void print_applied(JsonValue result, JsonValue request, const std::string& kind) {
  const bool dry_run = result.at("dry_run").boolean();
  std::vector<JsonValue> given;
  if (const auto items = request.find(kind + 's')) {
    items->each_item([&](JsonValue item) { given.push_back(item); });
  }
  std::size_t count = 0;
  result.at(kind + 's').each_item([&](JsonValue item) {
    const std::size_t index = count++;
    const std::string action = text_at(item, "action");
    if (action == "unchanged") return;
    const std::string label = kind == "job" ? job_label(item) : text_at(item, "name");
    print_line(fmt::format("{} {} {}{}", kind, label, dry_run ? "would be " : "", action));
    if (item.find("token")) print_line("  its executor token: " + text_at(item, "token"));
    if (!dry_run) return;
    if (action == "created") print_new(given.at(index));
    if (const auto changes = item.find("changes")) print_changes(*changes);
  });
}

void note_warnings(JsonValue result) {
  result.at("jobs").each_item([](JsonValue job) {
    const auto warnings = job.find("warnings");
    if (!warnings) return;
    warnings->each_item([&](JsonValue warning) {
      note("Warning: " + printable(job_label(job) + ": " + text_at(warning, "message")));
    });
  });
}

int apply_files(Client& client, const ApplyOptions& options) {
  std::optional<Progress> progress(std::in_place, "Reading");
  const Manifest manifest(options.files);
  const std::string request = manifest.request(options);
  progress.emplace(options.dry_run ? "Comparing" : "Applying");
  try {
    const Answer result = client.post("/jobs/apply", request);
    progress.reset();
    client.wants_json() ? void(show(client, result)) : print_apply_result(result, Answer(request));
    note_warnings(result);
  } catch (const Error& error) {
    throw manifest.locate(error);
  }
  return 0;
}

}  // namespace

void print_changes(JsonValue changes) {
  changes.each_item([](JsonValue change) {
    const std::string field = text_at(change, "field");
    if ((field == "holidays" || field == "workdays") && change.find("before") &&
        change.find("after")) {
      return print_list_change(field, change.at("before"), change.at("after"));
    }
    if (const auto before = change.find("before")) print_field('-', field, before->dump());
    if (const auto after = change.find("after")) print_field('+', field, after->dump());
  });
}

void print_apply_result(JsonValue result, JsonValue request) {
  print_applied(result, request, "group");
  print_applied(result, request, "pool");
  print_applied(result, request, "calendar");
  print_applied(result, request, "job");
  print_line(fmt::format("Jobs: {} created, {} updated, {} deleted, {} unchanged{}",
                         text_at(result, "created"), text_at(result, "updated"),
                         text_at(result, "deleted"), text_at(result, "unchanged"),
                         result.at("dry_run").boolean() ? " (dry run: nothing was changed)" : ""));
}

void add_apply_command(flags::Command& rota) {
  auto& command =
      rota.command("apply", "Create and update jobs and all they need from files", work_heading);
  auto& options = command.keep<ApplyOptions>();
  command.option("file", options.files, "YAML or JSON, or - for standard input. May be repeated")
      .letter('f')
      .value_name("FILE")
      .unsplit()
      .required();
  command.option("dry-run", options.dry_run, "Show the differences and change nothing");
  command.option("prune", options.prune, "Delete the other jobs of the groups that the files name");
  command
      .details(
          "A file has the lists `groups`, `pools`, `calendars` and `jobs`. All of it is\n"
          "applied, or none.")
      .example("rota apply -f jobs.yaml --prune --dry-run")
      .example("rota export | rota apply -f -");
  client_action(command, [&](Client& client) { return apply_files(client, options); });
}

}  // namespace rota::cli
