// Groups, calendars, jobs and executors as rows.

#include <fmt/core.h>

#include "common/json_writer.hpp"
#include "common/log.hpp"
#include "scheduler/core/codec.hpp"
#include "scheduler/store/records.hpp"
#include "scheduler/store/salvage.hpp"

namespace rota::store {
namespace {

std::string encode_job(const JobSpec& spec, JobForm form) {
  if (form == JobForm::stored && spec.options->damage) return spec.options->damage->definition;
  JsonWriter json;
  write_job_members(json.begin_object(), spec, form);
  return json.end_object().take();
}

std::string encode_labels(const TextMap& labels) {
  std::string text;
  for (const auto& [name, value] : labels) {
    text += encode_label(name, value) + (value.empty() ? "\n" : "");
  }
  return text;
}

/// What a search looks in.
std::string words_of(const JobSpec& spec) {
  constexpr std::size_t task_bytes = 200;
  std::string words = spec.name;
  const auto add = [&](std::string_view part) {
    if (!part.empty()) words.append("\n").append(part);
  };
  add(spec.options->description);
  add(spec.options->owner);
  for (const auto& [name, value] : spec.options->labels) add(fmt::format("{}={}", name, value));
  add(utf8_prefix(text_of(spec.task), task_bytes));
  return ascii_lower(std::move(words));
}

sql::Parameter encode_trouble(Rows& rows, const Sparse<Trouble>& trouble) {
  if (!trouble.edited() || *trouble == Trouble{}) return nullptr;
  JsonWriter json;
  json.begin_object().field("reported", trouble->reported).field("repeats", trouble->repeats);
  json.field("last_alert_at", to_millis(trouble->last_alert_at));
  if (const std::optional<Phrase>& cause = trouble->broken) {
    json.key("broken")
        .begin_object()
        .field("code", cause->code)
        .field("arguments", cause->arguments);
    json.field("text", cause->text).end_object();
  }
  return rows.keep(json.end_object().take());
}

sql::Parameter encode_marks(Rows& rows, const Sparse<JobMarks>& marks) {
  if (!marks.edited() || *marks == JobMarks()) return nullptr;
  JsonWriter json;
  json.begin_object().field_if_set("arrived", marks->arrived);
  if (marks->held_due) json.field("held_due", to_millis(*marks->held_due));
  if (marks->resumed_at) json.field("resumed_at", to_millis(*marks->resumed_at));
  std::vector<std::int64_t> failures;
  for (const auto& [due, run] : marks->failures)
    failures.insert(failures.end(), {to_millis(due), run});
  if (marks->late_due) json.field("late_due", to_millis(*marks->late_due));
  std::vector<std::int64_t> backfilled;
  for (const auto& [due, date, job] : marks->backfilled)
    backfilled.insert(backfilled.end(), {to_millis(due), date.time_since_epoch().count(), job});
  json.field_if_set("backfilled", backfilled);
  std::vector<std::int64_t> awaited;
  std::ranges::transform(marks->awaited, std::back_inserter(awaited), to_millis);
  json.field_if_set("failures", failures).field_if_set("awaited", awaited);
  return rows.keep(json.end_object().take());
}

JobMarks decode_marks(std::string_view text) try {
  thread_local JsonDocument parser;
  const JsonValue json = parser.parse(text);
  const auto numbers = [&](std::string_view name) {
    std::vector<std::int64_t> all;
    const auto add = [&](JsonValue each) {
      all.push_back(each.integer(std::numeric_limits<std::int64_t>::min()));
    };
    if (const auto member = json.find(name))
      member->is_array() ? member->each_item(add) : add(*member);
    return all;
  };
  JobMarks marks{.arrived = numbers("arrived")};
  const std::vector<std::int64_t> failures = numbers("failures");
  for (std::size_t i = 0; i + 1 < failures.size(); i += 2)
    marks.failures.push_back({from_millis(failures[i]), failures[i + 1]});
  const std::vector<std::int64_t> backfilled = numbers("backfilled");
  for (std::size_t i = 0; i + 2 < backfilled.size(); i += 3) {
    marks.backfilled.push_back({from_millis(backfilled[i]),
                                Date(std::chrono::days(backfilled[i + 1])), backfilled[i + 2]});
  }
  for (const std::int64_t at : numbers("late_due")) marks.late_due = from_millis(at);
  for (const std::int64_t at : numbers("held_due")) marks.held_due = from_millis(at);
  for (const std::int64_t at : numbers("resumed_at")) marks.resumed_at = from_millis(at);
  for (const std::int64_t at : numbers("awaited")) marks.awaited.push_back(from_millis(at));
  return marks;
} catch (const Error&) {
  return {};  // At worst an alert is missed, or a join waits for one more round.
}

Trouble decode_trouble(std::string_view text) try {
  thread_local JsonDocument parser;
  const JsonValue json = parser.parse(text);
  Trouble trouble{static_cast<std::uint32_t>(json.at("reported").integer()),
                  static_cast<std::int32_t>(json.at("repeats").integer()),
                  from_millis(json.at("last_alert_at").integer())};
  if (const auto broken = json.find("broken")) {
    trouble.broken = Phrase::verbatim(std::string(broken->at("text").view()));
    trouble.broken->code = broken->at("code").view();
    trouble.broken->arguments = broken->at("arguments").text_map();
  }
  return trouble;
} catch (const Error&) {
  return {};  // At worst an alert is repeated.
}

}  // namespace

std::optional<std::int64_t> Fields::maybe_number() {
  const int column = next_++;
  return row_.is_null(column) ? std::nullopt : std::optional(row_.integer(column));
}

std::optional<Time> Fields::maybe_time(Time origin) {
  const auto millis = maybe_number();
  return millis ? std::optional(origin + Duration(*millis)) : std::nullopt;
}

OutcomeCounts Fields::counts() {
  OutcomeCounts counts;
  for (const RunState state : finished_states) counts[state] = number();
  return counts;
}

std::string encode_revision(const JobSpec& spec) { return encode_job(spec, JobForm::brief); }

std::string encode_label(std::string_view name, std::string_view value) {
  return fmt::format("\n{}\t{}{}", name, value, value.empty() ? "" : "\n");
}

std::string ascii_lower(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return text;
}

const Table& tables::groups() {
  static const Table table = Table::of(
      "groups",
      "name:text definition:text token:text previous_token:text previous_token_until created_at "
      "maintenance_until",
      "name", "definition");
  return table;
}

void add_row(Rows& rows, const Group& group) {
  JsonWriter json;
  write_group_members(json.begin_object(), group);
  rows.add({group.name, rows.keep(json.end_object().take()), group.token, group.previous_token,
            to_millis(group.previous_token_until), to_millis(group.created_at),
            millis_or_null(group.maintenance_until)});
}

Group group_from(Fields& row) {
  Group group{.name = std::string(row.text())};
  try {
    group = read_group(JsonDocument().parse(row.text()));
  } catch (const Error& error) {
    log::error("the settings of group {} cannot be read, so it has the defaults: {}", group.name,
               error.what());
  }
  group.token = row.text();
  group.previous_token = row.text();
  group.previous_token_until = row.time();
  group.created_at = row.time();
  group.maintenance_until = row.maybe_time();
  return group;
}

const Table& tables::calendars() {
  static const Table table =
      Table::of("calendars", "name:text definition:text reported_end", "name", "definition");
  return table;
}

void add_row(Rows& rows, const StoredCalendar& stored) {
  JsonWriter json;
  write_calendar_members(json.begin_object(), stored.calendar);
  rows.add({stored.calendar.name, rows.keep(json.end_object().take()),
            stored.reported_end ? sql::Parameter(stored.reported_end->time_since_epoch().count())
                                : nullptr});
}

StoredCalendar calendar_from(Fields& row) {
  const std::string_view name = row.text();
  try {
    StoredCalendar stored{read_calendar(JsonDocument().parse(row.text()))};
    if (const auto days = row.maybe_number()) stored.reported_end = Date(std::chrono::days(*days));
    return stored;
  } catch (const Error& error) {
    log::error("the calendar {} cannot be read, so create it again: {}", name, error.what());
    return {};
  }
}

const Table& tables::jobs() {
  static const Table table =
      Table::of("jobs",
                "id group_name:text name:text paused route revision "
                "created_at updated_at labels:text words:text definition:text",
                "id", "group_name");
  return table;
}

void add_row(Rows& rows, const Job& job) {
  const JobSpec& spec = *job.spec;
  rows.add({job.id, spec.group, spec.name, int{spec.paused}, code_of(spec.route), job.revision,
            to_millis(job.created_at), to_millis(job.updated_at),
            rows.keep(encode_labels(spec.options->labels)), rows.keep(words_of(spec)),
            rows.keep(encode_job(spec, JobForm::stored))});
}

const Table& tables::job_statuses() {
  static const Table table =
      Table::of("job_statuses",
                "job next_due last_run run_count recent last_success_at "
                "succeeded failed timed_out cancelled lost skipped trouble:text marks:text",
                "job", "next_due");
  return table;
}

void add_row(Rows& rows, const JobStatus& status) {
  const OutcomeCounts& counts = status.counts;
  rows.add({status.job, millis_or_null(status.next_due), status.last_run, status.run_count,
            status.recent, millis_or_null(status.last_success_at), counts[RunState::succeeded],
            counts[RunState::failed], counts[RunState::timed_out], counts[RunState::cancelled],
            counts[RunState::lost], counts[RunState::skipped], encode_trouble(rows, status.trouble),
            encode_marks(rows, status.marks)});
}

const std::string& select_jobs() {
  static const std::string statement = fmt::format(
      "SELECT {}, id, revision, created_at, updated_at, group_name, name, definition FROM jobs "
      "LEFT JOIN job_statuses ON job = id",
      tables::job_statuses().column_list());
  return statement;
}

JobRow job_from(Fields& row) {
  JobRow read;
  JobStatus& status = read.status;
  status.job = row.number();
  status.next_due = row.maybe_time();
  status.last_run = row.number();
  status.run_count = row.number();
  status.recent = row.number();
  status.last_success_at = row.maybe_time();
  status.counts = row.counts();
  if (const auto text = row.text(); !text.empty()) status.trouble.edit() = decode_trouble(text);
  if (const auto text = row.text(); !text.empty()) status.marks.edit() = decode_marks(text);
  read.job.id = row.number();
  read.job.revision = row.number<std::int32_t>();
  read.job.created_at = row.time();
  read.job.updated_at = row.time();
  read.group = row.text();
  read.name = row.text();
  read.definition = row.text();
  return read;
}

void JobRow::decode(JsonDocument& parser) {
  try {
    job.spec = std::make_shared<const JobSpec>(read_job(parser.parse(definition)).spec);
  } catch (const Error& error) {
    job.spec = std::make_shared<const JobSpec>(salvage_job(group, name, definition, error));
  }
}

const Table& tables::executors() {
  static const Table table =
      Table::of("executors",
                "group_name:text id:text protocol incarnation:text state "
                "drained address:text joined_at last_heartbeat_at profile:text",
                "group_name, id", "protocol");
  return table;
}

void add_row(Rows& rows, const Executor& executor) {
  rows.add({executor.group, executor.id, code_of(executor.protocol), executor.incarnation,
            code_of(executor.state), int{executor.drained}, executor.address,
            to_millis(executor.joined_at), to_millis(executor.last_heartbeat_at),
            rows.keep(encode(*executor.profile))});
}

Executor executor_from(Fields& row) {
  Executor executor;
  executor.group = row.text();
  executor.id = row.text();
  executor.protocol = row.number<Protocol>();
  executor.incarnation = row.text();
  executor.state = row.number<ExecutorState>();
  executor.drained = row.number<bool>();
  executor.address = row.text();
  executor.joined_at = row.time();
  executor.last_heartbeat_at = row.time();
  try {
    executor.profile = decode_profile(row.text());
  } catch (const Error&) {
    executor.profile = ExecutorProfile();  // Its next heartbeat has it.
  }
  return executor;
}

}  // namespace rota::store
