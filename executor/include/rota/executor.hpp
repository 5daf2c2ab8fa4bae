#pragma once

// Makes a program one of Rota's executors. It needs Linux 5.3 or later.
//
//   rota::executor::Executor executor({.schedulers = {url}, .group = "billing", .token = token});
//   executor.handle("invoice", [](rota::executor::Context& run) { run.log("hello"); });
//   executor.run();

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rota::executor {

/// Names with their values.
using Pairs = std::vector<std::pair<std::string, std::string>>;

struct Options {
  /// Base URLs of one installation. The next is tried when one fails.
  std::vector<std::string> schedulers;
  std::string group;
  /// The group's executor token.
  std::string token;
  /// Unique in the group. Empty means the host name.
  std::string id;
  /// Keeps what the scheduler has yet to take. Empty means a folder for this group and id under
  /// $XDG_STATE_HOME or ~/.local/state.
  std::filesystem::path data;
  /// A PEM file of certificates to trust for the scheduler, instead of the system's.
  std::string ca_file;
  /// This executor's share of the ring, from 1 to 100.
  int weight = 1;
  Pairs labels;

  /// How many processes and HTTP calls run at once.
  int slots = 64;
  /// How many in-process handlers run at once.
  int handler_slots = 4096;
  /// The disk space for logs and outputs that the scheduler has yet to take.
  std::int64_t max_spool_bytes = std::int64_t{1} << 30;

  /// Whether to turn down jobs that bring their own command, script or HTTP call.
  bool only_handlers = true;
  /// The users, besides this process's own, that a job may run as. If root lists any, jobs run as
  /// root only if it is among them.
  std::vector<std::string> users;
  /// Who runs a job that names no user. Empty means this process's own, or where that is not
  /// allowed, the first of `users`.
  std::string default_user;
  /// The folders that a job's `workdir` must lie in. Empty means any, or none with only_handlers.
  std::vector<std::string> workdirs;
  /// With only_handlers, the variables that a job may set for a handler's command.
  std::vector<std::string> variables;
  /// Like ca_file, for HTTP tasks.
  std::string task_ca_file;

  /// How long running tasks may go on after drain().
  std::chrono::milliseconds drain_timeout = std::chrono::seconds(30);
  /// The time between SIGTERM and SIGKILL for a process that has to stop.
  std::chrono::milliseconds kill_timeout = std::chrono::seconds(5);
  /// Whether run() turns SIGTERM and SIGINT into drain(). At most one executor of a process may.
  bool drain_on_signals = true;

  /// The path of `rota-executor`. If it is given, commands, scripts and HTTP calls run under that
  /// program and outlive this one, and the next executor with the same `data` adopts them.
  std::filesystem::path keeper;
  /// With a `keeper`: whether those that outlast `drain_timeout` are left running, or stopped.
  bool leave_tasks = true;
};

class Execution;

/// What a handler knows and can do. It is valid until the handler returns, on any thread.
class Context {
 public:
  explicit Context(Execution& run) : run_(run) {}

  std::int64_t run_id() const;
  std::int64_t job_id() const;
  const std::string& job_name() const;
  /// Counts from 1.
  int attempt() const;
  std::chrono::sys_time<std::chrono::milliseconds> scheduled_at() const;
  /// The due time's date in the zone of its schedule, such as 2027-03-01.
  std::string scheduled_date() const;
  /// Zero outside a flow.
  std::int64_t flow_id() const;
  /// The `params` of the fire that started the flow.
  const std::string& flow_params() const;
  /// Set for a run of a `for_each`. Its shard is its place in the list.
  const std::optional<std::string>& item() const;
  int shard_index() const;
  int shard_total() const;
  const std::string& params() const;
  /// The job's variable or secret of this name, or empty.
  std::string_view env(std::string_view name) const;
  /// The outputs of upstream jobs, by job name.
  const Pairs& inputs() const;

  /// Adds a line to the run's log, with the job's secrets masked.
  void log(std::string_view line);
  void progress(int percent, std::string_view message = {});
  /// Handed to the job's dependants. More than 64 MiB fail the run, and so do more than 4,096
  /// bytes if it has none.
  void set_output(std::string_view output);

  /// Whether the run was cancelled, timed out or outlasted a drain. The handler should return.
  bool stop_requested() const;
  std::stop_token stop_token() const;
  /// Sleeps. Returns false, early, if the run has to stop.
  bool sleep_for(std::chrono::milliseconds duration) const;

 private:
  Execution& run_;
};

/// Returning is success. An exception fails the run, with what() as its message.
using Handler = std::function<void(Context&)>;

/// Add handlers first, then call run(). The handler `noop` is built in.
class Executor {
 public:
  explicit Executor(Options options);
  ~Executor();

  /// The handler may block, and may be running on several threads at once.
  void handle(const std::string& name, Handler handler);
  /// The handler runs on the network thread and cannot be stopped, so it must take microseconds.
  void handle_inline(const std::string& name, Handler handler);
  /// The handler is a command for /bin/sh. It takes one of `slots`.
  void handle_command(const std::string& name, std::string command);

  /// Works until it has drained and every handler has returned. An unreachable scheduler is
  /// retried for ever. Throws std::runtime_error for what needs a person: bad options, a data
  /// folder or id that is in use, or a token that has never been accepted.
  void run();
  /// Takes no new runs, and gives running ones `drain_timeout`. A second call stops them now.
  /// Safe from any thread and from a signal handler.
  void drain();
  /// With a `keeper`: drains without waiting for its tasks. It is as safe as drain().
  void hand_over();
  /// Whether run() returned because of hand_over(), with no drain() before or after it.
  bool has_handed_over() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rota::executor
