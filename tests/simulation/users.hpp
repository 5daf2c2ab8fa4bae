#pragma once

#include <string>
#include <vector>

#include "tests/simulation/leader.hpp"

namespace rota::simulation {

/// People at the API. They check that each answer they get is true of the store.
class Users {
 public:
  Users(World& world, Leader& leader, Auditor& auditor)
      : world_(world), leader_(leader), auditor_(auditor) {}

  /// Creates the groups `main` and `side`, the canary, a diamond and some lone jobs.
  void set_up();
  /// Makes some call, which may well be refused.
  void act();
  void pause(JobId job, bool paused);
  /// Leaves the job without due times, and lets its backlog go on.
  void retire(const Job& job);

 private:
  Scheduler& core() { return *leader_.core(); }
  Schedule any_schedule(bool delay);
  void choose_overlap(JobSpec& spec);
  void choose_policies(JobSpec& spec);
  JobSpec any_job();
  Group any_group(std::string name);
  Pool any_pool(std::string name);
  void choose_admission(JobSpec& spec);
  void choose_pipeline(JobSpec& spec);
  /// Undoes what the reader of jobs would refuse.
  static void keep_legal(JobSpec& spec);
  std::string any_key();
  TriggerRequest any_trigger(const Job& job);

  void saved(const Job& job);
  JobId create(JobSpec spec);
  void edit(const Job& job);
  void remove(JobId job);
  void trigger(const Job& job);
  void cancel_by_key(JobId job);
  void fired(RunId run);
  void act_on_backlog();
  void put_calendar();
  void backfill(const Job& job);
  void act_on_backfill();
  void act_on_pipeline();
  void act_on_job();
  void act_on_run();
  void act_on_flow();
  void act_on_executor();

  World& world_;
  Leader& leader_;
  Auditor& auditor_;
  int names_ = 0;
  std::int64_t requests_ = 0;
  std::map<JobKey, RunId> acknowledged_keys_;
};

}  // namespace rota::simulation
