#include "tests/simulation/due_ledger.hpp"

namespace rota::simulation {
namespace {

// Its due times follow from when runs end or from edits of a calendar, and have other checks.
bool is_unaccounted(const JobSpec& spec) {
  return spec.schedule.kind() == Schedule::Kind::delay || !spec.schedule.calendar_name().empty();
}

}  // namespace

void DueLedger::Account::add(Time due, int count) {
  if ((balance[due] += count) == 0) balance.erase(due);
}

void DueLedger::Account::owe_through(JobId job, Time until) {
  for (; next && *next <= until; next = spec->schedule.next_after(*next, *next)) {
    add(*next, +1);
    require(!spec->schedule.has_fixed_times() || past.insert(*next).second,
            Rule::due_times_accounted, "job {} came due at {} twice", job, format_time(*next));
  }
}

void DueLedger::Account::book(const Run& run, int sign) {
  if (run.trigger != Trigger::schedule || run.id != run.fire) return;
  Time due = run.scheduled_at;
  add(due, -sign);
  for (std::int64_t i = 1; i < run.details->count; ++i) {
    due = schedules.at(run.revision).next_after(due, due).value_or(Time());
    add(due, -sign);
  }
  require(due == run.details->last_scheduled_at.value_or(due), Rule::due_times_accounted,
          "run {} counts {} due times, which do not end where it says", run.id, run.details->count);
}

void DueLedger::revised(const World& world, const Job& job, std::optional<Time> next_due) {
  first_due_[{job.id, job.revision}] = next_due;
  const Schedule& schedule = job.spec->schedule;
  const Time now = world.wall();
  if (job.revision > 1 || is_unaccounted(*job.spec)) return;
  require(next_due == (job.spec->paused ? std::nullopt : schedule.next_after(now, now)),
          Rule::due_times_accounted, "job {} is not scheduled from its creation", job.id);
}

void DueLedger::check(const test::MemoryStore& store, const Batch& batch) {
  for (const JobId id : batch.deleted_jobs) accounts_.erase(id);
  for (const auto& [job, actor, new_revision] : batch.jobs) {
    if (!new_revision || is_unaccounted(*job.spec)) continue;
    Account& account = accounts_[job.id];
    account.schedules[job.revision] = job.spec->schedule;
    if (!account.spec || account.spec->paused != job.spec->paused ||
        !account.spec->schedule.has_due_times_of(job.spec->schedule)) {
      account.owe_through(job.id, job.updated_at);
      account.next = first_due_.at({job.id, job.revision});
      // A one-off keeps its time through a pause.
      const bool is_one_off = job.spec->schedule.kind() == Schedule::Kind::at;
      require(
          !account.next || (!job.spec->paused && (*account.next > job.updated_at || is_one_off)),
          Rule::due_times_accounted, "job {} is not scheduled from its edit", job.id);
    }
    account.spec = job.spec;
  }

  for (const JobStatus& status : batch.job_statuses) {
    const auto found = accounts_.find(status.job);
    if (found == accounts_.end()) continue;
    const Time passed = status.next_due.value_or(Time::max()) - 1ms;
    found->second.owe_through(status.job, std::min(passed, batch.counters.clock));
    require(found->second.next == status.next_due, Rule::due_times_accounted,
            "job {} has left its schedule", status.job);
  }

  const auto book = [this](const Run& run, int sign) {
    if (accounts_.contains(run.job)) accounts_[run.job].book(run, sign);
  };
  for (const Run& run : batch.new_runs) book(run, +1);
  for (const Run& run : batch.changed_runs) {
    book(store.runs.at(run.id), -1);
    book(run, +1);
  }
  for (const auto& [job, account] : accounts_) {
    if (account.balance.empty()) continue;
    const auto [due, count] = *account.balance.begin();
    throw Violation(Rule::due_times_accounted,
                    fmt::format("job {}'s due time {} is accounted for {} times", job,
                                format_time(due), 1 - count));
  }
}

}  // namespace rota::simulation
