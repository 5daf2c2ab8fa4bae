#pragma once

// The core's values as rows, in both directions, so that the two stay in step.

#include <string>
#include <string_view>

#include "common/json_reader.hpp"
#include "scheduler/core/batch.hpp"
#include "scheduler/store/database.hpp"

namespace rota::store {

inline constexpr std::int64_t ids_per_block = 8192;
/// One run in this many of a job is in the index `runs_landmarks`.
inline constexpr std::int64_t runs_per_landmark = 128;

/// What the rows of `tallies` cover.
inline constexpr Duration minute_span = 1min;
inline constexpr Duration hour_span = 1h;

constexpr Time round_down(Time time, Duration step) {
  return time - (time.time_since_epoch() % step + step) % step;
}

void add_tally(Tally& sum, const Tally& more);

template <class Enum>
constexpr std::int64_t code_of(Enum value) {
  return static_cast<std::int64_t>(value);
}

inline sql::Parameter millis_or_null(std::optional<Time> time) {
  return time ? sql::Parameter(to_millis(*time)) : nullptr;
}

/// Reads a row's columns from left to right.
class Fields {
 public:
  explicit Fields(const sql::Row& row) : row_(row) {}

  template <class Number = std::int64_t>
  Number number() {
    return static_cast<Number>(row_.integer(next_++));
  }
  std::optional<std::int64_t> maybe_number();
  std::string_view text() { return row_.text(next_++); }
  Time time() { return from_millis(number()); }
  std::optional<Time> maybe_time(Time origin = {});
  OutcomeCounts counts();

 private:
  const sql::Row& row_;
  int next_ = 0;
};

/// The columns of each are those that its add_row() writes and its reader reads.
namespace tables {
const Table& groups();
const Table& jobs();
const Table& job_statuses();
const Table& executors();
const Table& runs();
/// Most runs have never had the columns of the backlog, and are quicker to write without them.
const Table& runs_to_write(bool changed, bool with_backlog_columns);
const Table& flows();
const Table& flow_steps();
const Table& item_results();
const Table& backfills();
const Table& calendars();
const Table& lanes();
/// For stored_lane_from().
const Table& stored_lanes();
const Table& pools();
const Table& idempotent_calls();
const Table& membership_changes();
}  // namespace tables

void add_row(Rows& rows, const Group& group);
void add_row(Rows& rows, const Job& job);
void add_row(Rows& rows, const JobStatus& status);
void add_row(Rows& rows, const Executor& executor);
void add_row(Rows& rows, const Run& run);
void add_row(Rows& rows, const Flow& flow);
void add_row(Rows& rows, const FlowStep& step);
void add_row(Rows& rows, const ItemResult& result);
void add_row(Rows& rows, const Backfill& backfill);
void add_row(Rows& rows, const StoredCalendar& stored);
void add_row(Rows& rows, const Lane& lane);
void add_row(Rows& rows, const StoredPool& stored);
void add_row(Rows& rows, const IdempotentCall& call);
void add_row(Rows& rows, const MembershipChange& change);

/// The rows of a table that meet `condition`, which may end in an ORDER BY.
template <class Item>
std::vector<Item> read_rows(Connection& db, const Table& table, Item (*read)(Fields&),
                            std::string_view condition,
                            std::initializer_list<sql::Parameter> values = {}) {
  std::vector<Item> items;
  db.query(
      "SELECT " + table.column_list() + " FROM " + table.name + " WHERE " + std::string(condition),
      values, [&](const sql::Row& row) {
        Fields fields(row);
        items.push_back(read(fields));
      });
  return items;
}

Group group_from(Fields& row);
Executor executor_from(Fields& row);
Run run_from(Fields& row);
Flow flow_from(Fields& row);
FlowStep flow_step_from(Fields& row);
Backfill backfill_from(Fields& row);
/// Without a name if it cannot be read.
StoredCalendar calendar_from(Fields& row);
Lane lane_from(Fields& row);
StoredPool pool_from(Fields& row);
IdempotentCall idempotent_call_from(Fields& row);
MembershipChange membership_change_from(Fields& row);

struct StoredLane {
  Lane lane;
  std::optional<LaneCancellation> cancellation;
};
StoredLane stored_lane_from(Fields& row);

/// A job and its status, with the definition still to be decoded. The status names no job if its
/// row is missing.
struct JobRow {
  Job job;
  JobStatus status;
  std::string group;
  std::string name;
  std::string definition;

  /// What cannot be read gives a spec with a Damage.
  void decode(JsonDocument& parser);
};
/// A statement up to its WHERE, for job_from().
const std::string& select_jobs();
JobRow job_from(Fields& row);

/// The column `details`, or nothing for the usual run. The key has a column of its own.
std::string encode_details(const Sparse<RunDetails>& details);
RunDetails decode_details(std::string_view text);
/// A job as its revisions show it.
std::string encode_revision(const JobSpec& spec);
/// One label as the column `labels` holds it. Without a value, it is how any such label begins.
std::string encode_label(std::string_view name, std::string_view value);
std::string ascii_lower(std::string text);

}  // namespace rota::store
