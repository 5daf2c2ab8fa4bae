#include <fmt/format.h>
#include <fmt/ranges.h>

#include "scheduler/cli/client.hpp"
#include "scheduler/cli/commands.hpp"
#include "scheduler/cli/output.hpp"
#include "scheduler/cli/progress.hpp"
#include "scheduler/xxl_job/import.hpp"

namespace rota::cli {
namespace {

struct XxlJobArguments {
  std::string url;
  std::string password;
  std::string group;
  xxl_job::ImportOptions import;
};

XxlJobArguments& add_source_options(flags::Command& command) {
  auto& arguments = command.keep<XxlJobArguments>();
  command.option("from", arguments.url, "XXL-JOB's database: mysql://USER@HOST:3306/DATABASE")
      .value_name("URL")
      .required();
  command.secret("source-password", arguments.password, "That database user's password");
  command.option("dry-run", arguments.import.dry_run,
                 "Report what would happen, and change nothing");
  return arguments;
}

xxl_job::Source read_xxl_job_source(const XxlJobArguments& arguments) {
  const Progress progress("Reading the XXL-JOB database");
  return xxl_job::read_source(arguments.url, arguments.password);
}

xxl_job::Rest rest_of(Client& client) {
  return xxl_job::Rest(
      [&client](http::Request request) { return client.call(std::move(request)); });
}

void print_differences(const xxl_job::Notes& notes) {
  for (const auto& [text, subjects] : notes) {
    print_line("");
    print_line(text + ":");
    print_line(fmt::format("  {}", fmt::join(subjects, ", ")));
  }
}

/// Ends the object with the members that both commands have.
void print_with_differences(JsonWriter& json, const xxl_job::Notes& notes, bool dry_run) {
  json.field("dry_run", dry_run).key("notes").begin_array();
  for (const auto& [text, subjects] : notes) {
    json.begin_object().field("text", text).field("about", subjects).end_object();
  }
  print_raw(json.end_array().end_object().take() + "\n");
}

void print_import_json(const xxl_job::ImportReport& report, bool dry_run) {
  JsonWriter json;
  json.begin_object().field("created", report.created).field("updated", report.updated);
  json.field("unchanged", report.unchanged).key("groups").begin_array();
  for (const auto& group : report.groups) {
    json.begin_object().field("name", group.name).field("jobs", group.jobs);
    json.field("to_resume", group.to_resume).field_if_set("token", group.token).end_object();
  }
  json.end_array().key("new_ids").begin_object();
  for (const auto& [old_id, id] : report.new_ids) json.field(std::to_string(old_id), id);
  print_with_differences(json.end_object(), report.notes, dry_run);
}

void print_import_report(const xxl_job::ImportReport& report, bool dry_run) {
  std::vector<Row> groups{{"GROUP", "JOBS", "TO RESUME", "GENERATED TOKEN"}};
  for (const auto& group : report.groups) {
    groups.push_back(
        {group.name, std::to_string(group.jobs), std::to_string(group.to_resume), group.token});
  }
  print_raw(format_table(groups));
  if (!report.new_ids.empty()) {
    std::vector<Row> ids{{"OLD ID", "NEW ID"}};
    for (const auto& [old_id, id] : report.new_ids) {
      ids.push_back({std::to_string(old_id), std::to_string(id)});
    }
    print_raw("\n" + format_table(ids));
  }
  print_differences(report.notes);
  print_line("");
  print_line(fmt::format("{}{} created, {} updated, {} unchanged.", dry_run ? "Dry run: " : "",
                         counted(report.created, "job"), report.updated, report.unchanged));
  if (dry_run) return;
  note(
      "No imported job fires yet. For each group, stop its jobs in XXL-JOB, point its executors "
      "here,\nand run: rota import xxl-job-resume GROUP --from URL");
}

void add_xxl_job_import(flags::Command& import) {
  auto& command =
      import.command("xxl-job", "Import the groups and jobs of an XXL-JOB admin, paused");
  auto& arguments = add_source_options(command);
  xxl_job::ImportOptions& options = arguments.import;
  command.option("timezone", options.timezone, "The time zone that the XXL-JOB admin runs in")
      .value_name("ZONE")
      .required();
  command.secret("access-token", options.access_token, "The executors' xxl.job.accessToken");
  command.option("renumber", options.renumber, "Give jobs new ids, and keep the old as hash_key");
  command.details("It is all or nothing, and safe to repeat. docs/xxl-job.md is the guide.");
  command.example("rota import xxl-job --from mysql://reader@db/xxl_job --timezone Asia/Shanghai");
  client_action(command, [&arguments, &options](Client& client) {
    const xxl_job::Source source = read_xxl_job_source(arguments);
    const xxl_job::ImportReport report = [&] {
      const Progress progress("Importing " + counted(source.jobs.size(), "job"));
      return xxl_job::import_source(rest_of(client), source, options);
    }();
    (client.wants_json() ? print_import_json : print_import_report)(report, options.dry_run);
    return 0;
  });
}

void add_xxl_job_resume(flags::Command& import) {
  auto& command = import.command(
      "xxl-job-resume", "Resume a group's jobs that were running when they were first imported");
  auto& arguments = add_source_options(command);
  command.argument("GROUP", arguments.group, "The group, which is XXL-JOB's app name")
      .required()
      .suggest(suggest_from("/groups"));
  command.details("It is refused while any of the group's jobs is still enabled in XXL-JOB.");
  command.example("rota import xxl-job-resume billing --from mysql://reader@db/xxl_job");
  client_action(command, [&arguments](Client& client) {
    const bool dry_run = arguments.import.dry_run;
    const xxl_job::CutOver result = xxl_job::cut_over(
        rest_of(client), read_xxl_job_source(arguments), arguments.group, dry_run);
    if (client.wants_json()) {
      JsonWriter json;
      print_with_differences(json.begin_object().field("resumed", result.resumed), result.notes,
                             dry_run);
      return 0;
    }
    print_line(fmt::format("{} {} in {}.", dry_run ? "Would resume" : "Resumed",
                           counted(result.resumed.size(), "job"), arguments.group));
    for (const std::string& name : result.resumed) print_line("  " + name);
    print_differences(result.notes);
    return 0;
  });
}

}  // namespace

void add_xxl_job_commands(flags::Command& import) {
  add_xxl_job_import(import);
  add_xxl_job_resume(import);
}

}  // namespace rota::cli
