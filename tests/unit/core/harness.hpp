#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/memory_store.hpp"

namespace rota::test {

inline const std::vector<std::string> no_executors;

/// The core with a manual clock, a store in memory and executors that do as a test says. Every
/// call commits, and delivers the orders that follow. It starts at 2027-01-01T00:00:00Z with the
/// group `g`, whose alerts go to the channel `ops`.
class Harness {
 public:
  explicit Harness(const std::vector<std::string>& executors = {"a"}, Settings settings = {});

  /// If set, every run ends this way as soon as it starts.
  std::optional<Outcome> instant_outcome;
  MemoryStore store;
  /// What the executors have been told, in order.
  std::vector<Start> starts;
  std::set<RunId> stops;

  Scheduler& core() { return *core_; }
  Time wall() const { return now_.wall; }
  /// Commits after a direct call to the core.
  void sync();
  /// One batch, and no orders.
  void commit();

  /// Goes through the time, with heartbeats.
  void pass(Duration span);
  void step_clock(Duration by);
  /// Stops the process for so long, as SIGSTOP would.
  void suspend(Duration span);
  /// Loses what is in memory, and comes back after `outage`.
  void restart(Duration outage = 0ms, bool restored = false);

  /// `members` are those of a job's JSON, apart from its name, group and task.
  static JobDraft draft(std::string_view name, std::string_view members);
  JobId add(std::string_view members = "", std::string_view name = "");
  void edit(JobId job, std::string_view members);
  std::vector<Applied> apply(ApplyRequest request);
  void pause(JobId job, bool paused = true);
  RunId trigger(JobId job, TriggerRequest request = {});
  Triggered trigger(TriggerCall call);
  void cancel(RunId run);
  /// Returns the new run.
  RunId rerun(RunId run);
  void rerun_flow(RunId flow);
  Backfill backfill(JobId job, Time from, Time to, std::int32_t concurrency = 0);
  /// Returns whether a fire with the key was waiting.
  bool cancel(JobId job, const std::string& key);

  void join(const std::string& id, int slots = 64, Protocol protocol = Protocol::rota,
            std::vector<Ability> abilities = {Ability::env, Ability::secrets, Ability::workdir,
                                              Ability::user, Ability::for_each});
  /// With one executor, whose id is the group's name.
  void add_group(const std::string& name);
  JobId add_to(const std::string& group, std::string_view members);
  /// What the executor's next heartbeat starts from.
  Heartbeat& heartbeat_of(const std::string& id) { return members_.at(id).heartbeat; }
  /// It goes on with its runs, but says and hears nothing.
  void silence(const std::string& id, bool silent = true);
  /// It comes back as a new incarnation, without its runs.
  void reboot(const std::string& id);
  /// Reports for the executor that the run was last sent to.
  void finish(RunId run, Outcome outcome = Outcome::succeeded, std::string output = {});

  Run run(RunId id) const { return store.shown(id, now_.wall); }
  /// Oldest first.
  std::vector<Run> runs(JobId job) const;
  RunId last(JobId job) const { return store.statuses.at(job).last_run; }
  /// The job's runs in words, such as "3 succeeded, skipped:misfire*40, pending:overlap". A number
  /// in front counts like runs, and one after a star the due times in one record.
  std::string story(JobId job) const;
  /// The executors of the job's runs, run together.
  std::string route_taken(JobId job) const;
  /// The events of the alerts, each with the number of events that it sums up: "failed failed+59".
  std::string alerts() const;

 private:
  struct Member {
    Heartbeat heartbeat;
    Protocol protocol = Protocol::rota;
    bool silent = false;
    std::map<RunId, JobId> holding;
  };

  void look_up(Lookup lookup);
  void beat(Member& member);
  void report(RunId run, Outcome outcome, std::string output);
  void deliver(Member& member);
  void wake();

  Settings settings_;
  Now now_{parse_time("2027-01-01T00:00:00Z"), Tick(1000h)};
  std::optional<Scheduler> core_;
  std::map<std::string, Member> members_;
  std::map<RunId, std::string> sent_to_;
  int names_ = 0;
};

}  // namespace rota::test
