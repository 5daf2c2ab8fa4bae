#include "scheduler/cli/flows.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "scheduler/cli/commands.hpp"
#include "scheduler/cli/resource.hpp"

namespace rota::cli {
namespace {

std::vector<Column> failure_columns() {
  return {{"INDEX", "index"},
          {"ITEM", "item"},
          {"STATE", "state"},
          {"RUN", "run"},
          {"MESSAGE", "message"}};
}

std::string describe_upstream(JsonValue step) {
  std::vector<std::string> edges;
  step.at("after").each_item([&](JsonValue edge) {
    const std::string from = text_at(edge, "from");
    const std::string on = text_at(edge, "on");
    edges.push_back(from + (from == text_at(step, "for_each") ? " (for each)" : "") +
                    (on == "success" ? "" : " (" + on + ")"));
  });
  const std::string join = text_at(step, "join");
  const bool says_join = edges.size() > 1 && (join == "any" || join == "all");
  return fmt::format("{}{}", says_join ? join + " of " : "", fmt::join(edges, ", "));
}

int show_flow(Client& client, JsonValue flow) {
  if (client.wants_json()) return show(client, flow);
  print_line(fmt::format("Flow {} of {}: {}{}", text_at(flow, "id"), job_label(flow),
                         text_at(flow, "state"),
                         text_at(flow, "queued") == "true" ? " (waiting for its turn)" : ""));
  const std::string backfill = text_at(flow, "backfill");
  print_line(fmt::format("Due {} ({}){}", text_at(flow, "scheduled_date"),
                         text_at(flow, "scheduled_at"),
                         backfill.empty() ? "" : ", in backfill " + backfill));
  Listing steps(client, {{"STEP", "position"},
                         {"JOB", step_label},
                         {"AFTER", describe_upstream},
                         {"STATE", "state"},
                         {"RUN", "fire"},
                         {"MESSAGE", "message"}});
  flow.at("steps").each_item([&](JsonValue step) { steps.add(step); });
  steps.print();
  flow.at("steps").each_item([&](JsonValue step) {
    const std::string items = describe_items(step);
    if (items.empty()) return;
    print_raw("\n");
    print_line(fmt::format("Step {}, {}: {}", text_at(step, "position"), step_label(step), items));
    print_raw(describe_failures(client, flow, step));
  });
  return 0;
}

/// Adds the arguments ID and STEP. Returns what finds that step's path.
std::function<std::string(Client&)> step_arguments(flags::Command& command) {
  const auto flow_path = id_argument(command, "/flows");
  auto& name = command.keep<std::string>();
  command.argument("STEP", name, "Its job as NAME or GROUP/NAME, or its number in `rota flow view`")
      .required();
  return [flow_path, &name](Client& client) {
    const Answer flow = client.get(flow_path());
    std::vector<std::string> named;
    std::string numbered;
    flow.at("steps").each_item([&](JsonValue step) {
      if (text_at(step, "position") == name) numbered = step_path(flow, step);
      if (step.find("job") && (name == text_at(step, "job_name") || name == job_label(step))) {
        named.push_back(step_path(flow, step));
      }
    });
    if (!numbered.empty()) return numbered;
    if (named.size() == 1) return named.front();
    throw Error(Cause::not_found, fmt::format("the flow has {} \"{}\"; see `rota flow view {}`",
                                              named.empty() ? "no step" : "several steps", name,
                                              text_at(flow, "id")));
  };
}

void add_flow_list(flags::Command& flow) {
  auto& command = flow.command("list", "List flows, newest first").alias("ls");
  auto& filters = command.keep<Filters>();
  filters.add_job(command);
  filters.add(command, "state", "running, succeeded, failed or cancelled").letter('s');
  filters.add(command, "backfill", "Only this backfill's").value_name("ID");
  command.example("rota flow list --state failed");
  list_action(command,
              {{"ID", "id"},
               {"JOB", job_label},
               {"STATE", "state"},
               {"DUE", "scheduled_date"},
               {"STEPS", "step_count"},
               {"STARTED", "started_at"},
               {"TOOK", time_taken}},
              30, "/flows", filters);
}

void add_step_commands(flags::Command& flow) {
  auto& failures = flow.command("failures", "List the items of a fan-out that did not succeed");
  failures.example("rota flow failures 1042 transform --json");
  list_action(failures, failure_columns(), 0, [path = step_arguments(failures)](Client& client) {
    return path(client) + "/failures";
  });
  auto& output = flow.command("output", "Print a step's whole output");
  output.example("rota flow output 1042 dump > partitions.txt");
  client_action(output, [path = step_arguments(output)](Client& client) {
    const std::string text = client.call({.target = path(client) + "/output"}).body;
    print_log(text);
    if (!text.empty() && !text.ends_with('\n')) print_raw("\n");
    return 0;
  });
}

}  // namespace

std::string step_path(JsonValue flow, JsonValue step) {
  return fmt::format("/flows/{}/steps/{}", text_at(flow, "id"), text_at(step, "position"));
}

std::string step_label(JsonValue step) { return step.find("job") ? job_label(step) : "(hidden)"; }

std::string describe_items(JsonValue step) {
  const auto fan_out = step.find("fan_out");
  if (!fan_out) return {};
  const auto total = fan_out->find("total");
  if (!total) return text_at(step, "state") == "running" ? "reading its list" : "";
  std::vector<std::string> parts;
  const auto add = [&](std::string_view name, JsonValue count) {
    if (count.integer() > 0) parts.push_back(fmt::format("{} {}", count.integer(), name));
  };
  fan_out->at("outcomes").each_member(add);
  add("unfinished", fan_out->at("unfinished"));
  return fmt::format("{}{}{}", counted(total->integer(), step.find("for_each") ? "item" : "shard"),
                     parts.empty() ? "" : ": ", fmt::join(parts, ", "));
}

std::string describe_failures(Client& client, JsonValue flow, JsonValue step) {
  if (!step.find("fan_out") || !step.find("job")) return {};
  const std::vector<Column> columns = failure_columns();
  std::vector<Row> rows(1);
  for (const Column& column : columns) rows.front().push_back(column.heading);
  const auto add = [&](JsonValue item) {
    Row& row = rows.emplace_back();
    for (const Column& column : columns) row.push_back(column.cell(item));
  };
  const bool more = client.each(step_path(flow, step) + "/failures", add, first_failures);
  if (rows.size() == 1) return {};
  const std::string rest = fmt::format("`rota flow failures {} {}` lists them all.\n",
                                       text_at(flow, "id"), text_at(step, "position"));
  return format_table(std::move(rows)) + (more ? rest : "");
}

void add_flow_commands(flags::Command& rota) {
  auto& flow = rota.command("flow", "Follow chains of jobs", work_heading).alias("flows");
  add_flow_list(flow);
  auto& view = flow.command("view", "Show a flow's steps and what each waits for").alias("get");
  client_action(view, [path = id_argument(view, "/flows")](Client& client) {
    return show_flow(client, client.get(path()));
  });
  add_step_commands(flow);
  add_verb(flow, "cancel", "Cancel a flow");
  add_verb(flow, "rerun", "Run a flow again from the steps that failed");
}

}  // namespace rota::cli
