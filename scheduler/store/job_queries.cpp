#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "scheduler/store/queries.hpp"
#include "scheduler/store/select.hpp"
#include "scheduler/store/states.hpp"

namespace rota::store {
namespace {

constexpr std::string_view jobs_with_status = "jobs JOIN job_statuses ON job = id";

/// Whether the filter needs the table `jobs`.
bool asks_about_definitions(const JobFilter& filter) {
  return filter.groups || filter.name || !filter.text.empty() || filter.paused ||
         !filter.labels.empty() || filter.route;
}

void apply_filter(Select& select, const JobFilter& filter) {
  select.where_groups(filter.groups).where_set("name = {}", filter.name);
  if (filter.paused) select.where("paused = {}", {int{*filter.paused}});
  if (filter.route) select.where("route = {}", {code_of(*filter.route)});
  if (!filter.text.empty()) select.where_contains("words", ascii_lower(filter.text));
  for (const auto& [name, value] : filter.labels) {
    select.where_contains("labels", encode_label(name, value));
  }
  if (filter.broken)
    select.where(fmt::format("{}({})", *filter.broken ? "" : "NOT ", job_is_broken));
  if (filter.failing)
    select.where(fmt::format("{}({})", *filter.failing ? "" : "NOT ", job_is_failing));
  if (!filter.last_outcomes.empty()) {
    select.where_state_among(last_outcome_of_job, filter.last_outcomes);
  }
}

/// In the order of `ids`.
std::vector<ListedJob> fetch_jobs(Connection& db, const std::vector<JobId>& ids) {
  std::unordered_map<JobId, ListedJob> found;
  JsonDocument parser;
  Select(db).where_in("id", ids).run(select_jobs(), "", [&](Fields& fields) {
    JobRow row = job_from(fields);
    row.decode(parser);
    found[row.job.id] = {row.job, row.status};
  });
  std::vector<ListedJob> jobs;
  for (const JobId id : ids) {
    if (const auto job = found.find(id); job != found.end()) jobs.push_back(std::move(job->second));
  }
  return jobs;
}

/// A cursor is the id of the page's last job, a colon, and the value that it was sorted by.
void start_after_cursor(Select& select, const JobFilter& filter, const std::string& columns,
                        std::string_view cursor) {
  const auto colon = cursor.find(':');
  if (colon == std::string_view::npos) refuse_cursor();
  const JobId id = read_cursor_number(cursor.substr(0, colon));
  const std::string_view text = cursor.substr(colon + 1);
  const sql::Parameter key =
      filter.order == JobOrder::name ? sql::Parameter(text) : read_cursor_number(text);
  const char* beyond = filter.descending ? "<" : ">";
  if (filter.order == JobOrder::id) {
    select.where(fmt::format("{} {} {{}}", columns, beyond), {id});
  } else {
    select.where(fmt::format("({}) {} ({{}}, {{}})", columns, beyond), {key, id});
  }
}

/// Newest first.
std::vector<Revision> fetch_revisions(Connection& db, JobId job,
                                      const std::vector<std::int64_t>& numbers) {
  std::vector<Revision> revisions;
  Select select(db);
  select.where("job = {}", {job}).where_in("revision", numbers);
  select.run("SELECT revision, at, actor, definition FROM revisions", "ORDER BY revision DESC",
             [&](Fields& row) {
               revisions.push_back({row.number<std::int32_t>(), row.time(), std::string(row.text()),
                                    std::string(row.text())});
             });
  return revisions;
}

}  // namespace

std::optional<ListedJob> find_job(Connection& db, JobId id) {
  std::vector<ListedJob> jobs = fetch_jobs(db, {id});
  if (jobs.empty()) return std::nullopt;
  return std::move(jobs.front());
}

Page<ListedJob> list_jobs(Connection& db, const JobFilter& filter, const Paging& paging) {
  // Only the tables that the filter and the order need are scanned.
  const bool by_status = filter.order == JobOrder::next_fire || filter.order == JobOrder::last_run;
  const bool statuses =
      by_status || !filter.last_outcomes.empty() || filter.broken || filter.failing;
  const bool definitions = !by_status || asks_about_definitions(filter);
  const std::string_view from = !statuses     ? "jobs"
                                : definitions ? jobs_with_status
                                              : "job_statuses";
  const std::string id = definitions ? "id" : "job";
  const std::string key = std::array{"id", "name", "COALESCE(next_due, 9223372036854775807)",
                                     "last_run"}[static_cast<std::size_t>(filter.order)];

  Select select(db);
  apply_filter(select, filter);
  const bool by_id = filter.order == JobOrder::id;
  if (!paging.cursor.empty()) {
    start_after_cursor(select, filter, by_id ? id : key + ", " + id, paging.cursor);
  }
  const std::string direction = filter.descending ? " DESC" : "";
  const std::string order = (by_id ? "" : key + direction + ", ") + id + direction;

  std::vector<JobId> ids;
  std::vector<std::string> cursors;
  select.run(fmt::format("SELECT {}, {} FROM {}", id, key, from),
             fmt::format("ORDER BY {} LIMIT {}", order, select.bind(rows_to_fetch(paging))),
             [&](Fields& row) {
               ids.push_back(row.number());
               cursors.push_back(fmt::format("{}:{}", ids.back(), row.text()));
             });
  ids.resize(std::min(ids.size(), paging.limit));
  ids.resize(count_for_page(db, {"jobs", "id", "definition"}, ids));
  return {fetch_jobs(db, ids), ids.size() < cursors.size() ? cursors.at(ids.size() - 1) : ""};
}

JobCounts count_jobs(Connection& db, const JobFilter& filter) {
  Select select(db);
  apply_filter(select, filter);
  JobCounts counts;
  // Counting here saves the database from sorting every job.
  select.run(fmt::format("SELECT paused, {}, {}, {} FROM {}", last_outcome_of_job, job_is_failing,
                         job_is_broken, jobs_with_status),
             "", [&](Fields& row) {
               const bool paused = row.number<bool>();
               const bool has_run = row.number<bool>();
               const bool failing = row.number<bool>();
               ++counts.total;
               counts.broken += row.number();
               counts.paused += int{paused};
               counts.never_run += int{!paused && !has_run};
               counts.failing += int{failing};
             });
  return counts;
}

bool job_id_used(Connection& db, JobId id) {
  return query_integer(
             db, "SELECT 1 FROM jobs WHERE id = $1 UNION SELECT 1 FROM deleted_jobs WHERE id = $1",
             {id})
      .has_value();
}

Page<Revision> list_revisions(Connection& db, JobId job, const Paging& paging) {
  const Page<std::int64_t> numbers = newest_first(
      Select(db).where("job = {}", {job}), "SELECT revision AS position, revision FROM revisions",
      "revision", paging, +[](Fields& row) { return row.number(); });
  std::vector<std::int64_t> kept = numbers.items;
  kept.resize(count_for_page(db, {"revisions", "revision", "definition", job}, kept));
  const bool cut = kept.size() < numbers.items.size();
  return {fetch_revisions(db, job, kept),
          cut ? std::to_string(numbers.items[kept.size()]) : numbers.next_cursor};
}

std::optional<Revision> find_revision(Connection& db, JobId job, std::int32_t revision) {
  std::vector<Revision> found = fetch_revisions(db, job, {revision});
  if (found.empty()) return std::nullopt;
  return std::move(found.front());
}

}  // namespace rota::store
