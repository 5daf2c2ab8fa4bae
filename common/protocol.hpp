#pragma once

// The messages between an executor and the scheduler. docs/executor-protocol.md is the reference.
//
//   POST /api/v1/executor/heartbeat   Heartbeat -> Orders   (held open until there are orders)
//   POST /api/v1/executor/report      Report    -> {}       (answered once it is committed)
//
// Both carry the group's token. Readers ignore unknown fields and throw Error on bad ones.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/limits.hpp"
#include "common/task.hpp"
#include "common/text.hpp"
#include "common/time.hpp"

namespace rota {

inline constexpr std::string_view heartbeat_path = "/api/v1/executor/heartbeat";
inline constexpr std::string_view report_path = "/api/v1/executor/report";

inline constexpr std::size_t max_report_bytes = 16 << 20;
inline constexpr std::int64_t max_log_bytes = 64 << 20;
inline constexpr std::size_t max_message_bytes = 1024;
/// An output up to this size travels in its result, and any run may have one.
inline constexpr std::size_t small_output_bytes = 4096;
/// The most that Start::max_output allows.
inline constexpr std::size_t max_output_bytes = 64 << 20;
/// What Start::inputs may add up to.
inline constexpr std::size_t max_inputs_bytes = 2 * max_output_bytes;
inline constexpr std::size_t max_item_bytes = 64 << 10;
inline constexpr int max_weight = 100;
inline constexpr int max_slots = 1'000'000;

/// Throws Error unless `id` can name an executor: 1 to 255 bytes, without spaces or controls.
void check_executor_id(std::string_view id);

/// A part of a job that not every executor can honour. An executor gets only jobs whose parts it
/// has declared, so a new field of Start that a task depends on needs a new one.
enum class Ability : std::uint8_t {
  env,
  secrets,
  workdir,
  user,
  memory_limit,
  cpu_limit,
  process_limit,
  log_encoding,
  http_options,
  for_each
};
constexpr auto names_of(Ability) {
  return std::to_array<std::string_view>({"env", "secrets", "workdir", "user", "memory_limit",
                                          "cpu_limit", "process_limit", "log_encoding",
                                          "http_options", "for_each"});
}

/// What an executor offers.
struct ExecutorProfile {
  /// How many commands, scripts, HTTP calls and `handlers` it runs at once.
  int slots = 64;
  /// How many `inline_handlers` it runs at once.
  int inline_slots = 0;
  int weight = 1;
  TextMap labels;
  /// Which of command, script and http it runs.
  std::vector<TaskKind> tasks;
  /// The script interpreters that it takes. Empty means any but `groovy`.
  std::vector<std::string> interpreters;
  /// Named handlers that take a slot. "*" stands for any name. Both lists are sorted as they are
  /// read.
  std::vector<std::string> handlers;
  /// Named handlers that run inside the executor's process.
  std::vector<std::string> inline_handlers;
  /// One that declares none is taken to have these, which every executor must know of.
  std::vector<Ability> abilities{Ability::env, Ability::secrets, Ability::workdir, Ability::user};
  /// The names that a job may give as its `user`. Absent means that any may be tried.
  std::optional<std::vector<std::string>> users;
  /// Why it cannot run tasks just now, which takes it out of routing.
  std::string problem;
  std::string version;

  bool operator==(const ExecutorProfile&) const = default;
};

enum class Presence : std::uint8_t { ready, draining, leaving };
constexpr auto names_of(Presence) {
  return std::to_array<std::string_view>({"ready", "draining", "leaving"});
}

struct RunOfJob {
  RunId run = 0;
  JobId job = 0;
};

/// An executor has at most one heartbeat open, and never acts on the answer to one it gave up on.
struct Heartbeat {
  std::string group;
  std::string id;
  /// Fresh for each start of the process.
  std::string incarnation;
  /// The incarnation that last used this data directory, and is therefore known to be over.
  std::string replaces;
  /// Counts this incarnation's heartbeats, so that a delayed one can be told apart.
  std::int64_t beat = 0;
  /// The installation, the highest epoch and the highest start sequence that it has seen.
  /// With another installation's name, the numbers and `holding` are ignored.
  std::string installation;
  std::int64_t epoch = 0;
  std::int64_t sequence = 0;
  /// `leaving` is the last heartbeat, and is answered at once.
  Presence presence = Presence::ready;
  /// With `leaving`: the next incarnation follows at once, so its place in routing is kept.
  bool reloading = false;
  ExecutorProfile profile;
  /// Every run that it is running, or whose result the scheduler has not acknowledged.
  std::vector<RunId> holding;
  /// Those that have been running for a second or more, of which a restored database may not know.
  std::vector<RunOfJob> lasting;
  /// From the last orders.
  std::string watermark;
};

struct Start {
  /// Rises from one start to the next, with gaps. One at or below the highest seen is a repeat.
  std::int64_t sequence = 0;
  RunId run = 0;
  JobId job = 0;
  std::string job_name;
  int attempt = 1;
  Time scheduled_at;
  /// Such as 2027-03-01, in the schedule's zone. Empty means the date in UTC.
  std::string scheduled_date;
  /// Zero outside a flow. The `params` are those of the fire that started it.
  RunId flow = 0;
  std::string flow_params;
  /// Set for a run of a `for_each`, whose shard is its place in the list.
  std::optional<std::string> item;
  int shard_index = 0;
  int shard_total = 1;
  Task task;
  std::string params;
  /// Zero means none. The executor enforces it.
  Duration timeout{};
  TextMap env;
  /// Used like `env` and the task's headers, and masked in the log and the message.
  TextMap secret_env;
  TextMap secret_headers;
  std::string workdir;
  std::string user;
  Limits limits;
  /// Empty means UTF-8.
  std::string log_encoding;
  /// The outputs of upstream jobs, by job name.
  TextMap inputs;
  /// How long its output may be.
  std::size_t max_output = small_output_bytes;
  /// Why the start could not be read. If set, only `sequence` and `run` hold, and it is refused.
  std::string unreadable;
};

/// What the parts that can be large add up to, in bytes.
std::size_t size_of(const TextMap& map);
std::size_t size_of(const Task& task);
std::size_t size_of(const Start& start);

using Stop = RunOfJob;

struct Orders {
  /// Names the database. When it changes, epochs, sequences and run ids start afresh.
  std::string installation;
  /// Orders from an epoch below the highest seen are ignored.
  std::int64_t epoch = 0;
  std::vector<Start> starts;
  /// May repeat, and may name runs that the executor does not have.
  std::vector<Stop> stops;
  /// Says how far the database has got. Sent back, it shows a scheduler that it has been put back.
  std::string watermark;
};

/// `refused` promises that the task never began, so the run goes to another executor.
/// `lost` says that it began or may have, and that its end is unknown.
enum class Outcome : std::uint8_t { succeeded, failed, timed_out, cancelled, lost, refused };
constexpr auto names_of(Outcome) {
  return std::to_array<std::string_view>(
      {"succeeded", "failed", "timed_out", "cancelled", "lost", "refused"});
}

struct Result {
  RunId run = 0;
  /// The start's sequence. It ties a refusal to one start, so a repeated refusal is harmless.
  std::int64_t sequence = 0;
  Outcome outcome = Outcome::succeeded;
  std::optional<int> exit_code;
  /// By the executor's clock, in epoch milliseconds on the wire.
  std::optional<Time> started_at;
  std::optional<Time> finished_at;
  std::string message;
  /// Handed to the job's dependants.
  std::string output;
  /// Set in place of `output` when that has been sent in Report::outputs.
  std::int64_t output_size = 0;
  std::optional<Usage> usage;
};

/// A piece of a run's log. Pieces may repeat or overlap, and come no later than the result.
struct LogChunk {
  RunId run = 0;
  /// In bytes of UTF-8.
  std::int64_t offset = 0;
  std::string text;
};

/// A piece of a large output. Like those of a log, they come in order and may repeat or overlap.
using OutputChunk = LogChunk;

struct Progress {
  RunId run = 0;
  int percent = 0;
  std::string message;
};

struct Report {
  std::string group;
  std::string id;
  /// When given, a report for another installation is acknowledged and dropped.
  std::string installation;
  std::vector<LogChunk> logs;
  std::vector<OutputChunk> outputs;
  std::vector<Progress> progress;
  std::vector<Result> results;
  /// The answer to its heartbeat is still arriving, so it is alive but cannot send the next.
  bool receiving = false;
};

std::string encode(const Heartbeat& heartbeat);
std::string encode(const Orders& orders);
std::string encode(const Report& report);
std::string encode(const ExecutorProfile& profile);

Heartbeat decode_heartbeat(std::string_view json);
Orders decode_orders(std::string_view json);
Report decode_report(std::string_view json);
ExecutorProfile decode_profile(std::string_view json);

}  // namespace rota
