#include <fmt/core.h>

#include "scheduler/xxl_job/console.hpp"

namespace rota::xxl_job::console {
namespace {

/// The history has no total to look up, so a list's total counts only this far past its page.
constexpr std::int64_t runs_counted_beyond_page = 1000;

int handle_code(const std::string& state) {
  if (state == "pending" || state == "running" || state == "skipped") return 0;
  return state == "succeeded" ? 200 : state == "timed_out" ? 502 : 500;
}

Json log_info(const GroupIds& groups, const Json& run) {
  const std::string state = run["state"];
  const bool handled = handle_code(state) != 0;
  const bool started = !run["started_at"].is_null();
  return {
      {"id", run["id"]},
      {"jobGroup", groups.id_of(run["group"])},
      {"jobId", run["job"]},
      {"executorAddress", run["executor"]},
      {"executorParam", run.value("params", Json())},
      {"executorShardingParam", text_in(run, "shard_index") + "/" + text_in(run, "shard_total")},
      {"triggerTime", run[started ? "started_at" : "scheduled_at"]},
      {"triggerCode", started              ? 200
                      : state == "pending" ? 0
                                           : 500},
      {"triggerMsg", run[started ? "routing" : "message"]},
      {"handleTime", handled ? run["finished_at"] : Json()},
      {"handleCode", handle_code(state)},
      {"handleMsg", handled ? run["message"] : Json()}};
}

std::string runs_query(const Form& form, const GroupIds& groups) {
  std::string query;
  const auto add = [&](std::string_view name, std::string_view value) {
    query += fmt::format("{}{}={}", query.empty() ? "?" : "&", name, http::url_encode(value));
  };
  const std::int64_t group_id = form.number("jobGroup", 0);
  const std::string group = group_id > 0 ? groups.name_of(group_id) : "";
  if (!group.empty()) add("group", group);
  if (form.number("jobId", 0) > 0) add("job", form.word("jobId"));
  const std::int64_t status = form.number("logStatus", 0);
  if (status == 1) add("state", "succeeded");
  if (status == 2) add("state", "failed,timed_out,cancelled,lost,skipped");
  if (status == 3) add("state", "running");

  const std::string range = form.word("filterTime");
  if (range.empty()) return query;
  const std::size_t dash = range.find(" - ");
  if (dash == std::string::npos) {
    throw Error(Cause::invalid,
                Phrase("xxl_job_bad_time_range",
                       "must look like 2026-01-01 00:00:00 - 2026-01-31 23:59:59"),
                "filterTime");
  }
  const std::string zone = groups.timezone_of(group);
  add("from", format_time(parse_local_time(range.substr(0, dash), zone)));
  add("to", format_time(parse_local_time(range.substr(dash + 3), zone) + 1s));
  return query;
}

}  // namespace

Json list_runs(const AdminCall& call) {
  const GroupIds groups(call.rest);
  Page page(call.form);
  call.rest.each("/runs" + runs_query(call.form, groups), [&](const Json& run) {
    page.add([&] { return log_info(groups, run); });
    return page.rows_beyond() < runs_counted_beyond_page;
  });
  return page.reply();
}

Json read_log(const AdminCall& call) {
  const http::Response log =
      call.rest.call({.target = fmt::format("/runs/{}/log", call.form.id("logId"))});
  const bool complete = log.header("X-Log-Complete") == "true";
  const std::int64_t from = call.form.number("fromLineNum", 1);
  std::string content;
  std::int64_t lines = 0;
  for (std::string_view rest = log.body; !rest.empty();) {
    const std::size_t end = rest.find('\n');
    if (end == std::string_view::npos && !complete) break;  // More of this line may come.
    const std::string_view line = rest.substr(0, end);
    if (++lines >= from) content.append(line).append("\n");
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
  }
  return {{"fromLineNum", from},
          {"toLineNum", lines},
          {"logContent", content},
          {"end", complete && from > lines}};
}

Json kill_run(const AdminCall& call) {
  call.rest.send("POST", fmt::format("/runs/{}/cancel", call.form.id("id")), nullptr);
  return nullptr;
}

}  // namespace rota::xxl_job::console
