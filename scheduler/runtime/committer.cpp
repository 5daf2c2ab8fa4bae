#include "scheduler/runtime/committer.hpp"

#include <pthread.h>

#include <random>

#include "common/log.hpp"

namespace rota {
namespace {

constexpr Duration candidacy_interval = 100ms;
constexpr Duration commit_retry_interval = 250ms;
constexpr Duration prune_interval = 1s;
// While batches keep coming, retention still gets a step this often.
constexpr Duration prune_interval_when_busy = 10ms;

struct Stopping : std::exception {};

}  // namespace

Committer::Committer(store::Store& store, Settings settings, std::string own_url, Events& events)
    : store_(store),
      settings_(std::move(settings)),
      own_url_(std::move(own_url)),
      events_(events),
      thread_([this] { run(); }) {}

Committer::~Committer() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Committer::commit(std::int64_t epoch, std::shared_ptr<Commit> commit) {
  {
    const std::lock_guard lock(mutex_);
    if (epoch == epoch_) next_ = std::move(commit);
  }
  wake_.notify_one();
}

void Committer::reload(std::int64_t epoch, JobId job) {
  {
    const std::lock_guard lock(mutex_);
    if (epoch == epoch_) failed_on_ = job;
  }
  wake_.notify_one();
}

bool Committer::pause(Duration length) {
  std::unique_lock lock(mutex_);
  return !wake_.wait_for(lock, length, [this] { return stopping_; });
}

void Committer::run() {
  pthread_setname_np(pthread_self(), "rota-commit");
  const auto after_fault = [this](JobId job) {
    return faulty_jobs_.note(job, read_clocks().steady);
  };
  for (Duration wait{}; pause(wait);) {
    wait = candidacy_interval;
    try {
      if (!take_lead()) continue;
      wait = after_fault(lead());
    } catch (const Stopping&) {
      log::debug("giving up the lead");
    } catch (const store::LeadLost& lost) {
      log::warning("no longer leading: {}", lost.what());
      events_.lead_lost();
    } catch (const LoadFault& fault) {
      events_.failed(fault.what());
      wait = after_fault(fault.job);
    } catch (const std::exception& error) {
      // Nothing of the batch in hand is stored, so a freshly loaded core can carry on.
      events_.lead_lost();
      events_.failed(error.what());
      const auto* refusal = dynamic_cast<const Error*>(&error);
      const bool outage = refusal != nullptr && refusal->cause() == Cause::unavailable;
      wait = outage ? commit_retry_interval : after_fault(0);
    }
    try {
      store_.resign();
    } catch (const std::exception& error) {
      log::debug("could not resign, so the lease will run out: {}", error.what());
    }
  }
}

bool Committer::take_lead() {
  if (!store_.try_lead(own_url_)) {
    events_.following();
    return false;
  }
  Snapshot snapshot = store_.load();
  settings_.seed = std::random_device()();
  settings_.set_aside = faulty_jobs_.to_set_aside();
  auto core = std::make_unique<Scheduler>(settings_, std::move(snapshot), read_clocks());
  {
    const std::lock_guard lock(mutex_);
    epoch_ = core->epoch();
    next_.reset();
    failed_on_.reset();
  }
  report_room();
  events_.led(std::move(core));
  return true;
}

JobId Committer::lead() {
  for (;;) {
    std::unique_lock lock(mutex_);
    const Tick wake = std::min(next_prune_, read_clocks().steady + commit_retry_interval);
    wake_.wait_until(lock, wake, [this] { return stopping_ || next_ || failed_on_; });
    if (stopping_) throw Stopping();
    if (failed_on_ && !next_) return *failed_on_;
    std::shared_ptr<Commit> commit = std::move(next_);
    lock.unlock();

    store_.check_lead();
    const bool busy = commit != nullptr;
    if (commit) {
      commit_until_stored(*commit);
      for (const JobChange& change : commit->batch.jobs) faulty_jobs_.forgive(change.job.id);
      // First, so that no call is let in between the two.
      report_room();
      events_.committed(std::move(commit));
    }
    if (store_.wants_pruning()) {
      next_prune_ = std::min(next_prune_, last_prune_ + prune_interval_when_busy);
    }
    prune_if_due(busy);
    report_room();
  }
}

void Committer::report_room() {
  std::string shortage = store_.shortage();
  if (shortage == shortage_) return;
  shortage_ = shortage;
  events_.room_changed(std::move(shortage));
}

void Committer::commit_until_stored(Commit& commit) {
  for (;;) {
    const auto began = std::chrono::steady_clock::now();
    try {
      commit.answers = store_.commit(commit.batch, commit.writes);
      commit.seconds =
          std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
      if (std::chrono::duration<double>(commit.seconds) >= long_step) {
        const Batch& batch = commit.batch;
        log::debug("a commit of {} runs, {} jobs and {} steps took {:.0f} ms",
                   batch.new_runs.size() + batch.changed_runs.size(), batch.jobs.size(),
                   batch.flow_steps.size(), 1000 * commit.seconds);
      }
      return;
    } catch (const Error& error) {
      if (error.cause() != Cause::unavailable) throw;
      events_.failed(error.what());
    }
    if (!pause(commit_retry_interval)) throw Stopping();
    store_.check_lead();
    prune_if_due(false);  // On a full disk, this may be what makes room.
  }
}

void Committer::prune_if_due(bool busy) {
  const Now now = read_clocks();
  if (now.steady < next_prune_ || (busy && now.steady < last_prune_ + prune_interval_when_busy)) {
    return;
  }
  bool more = false;
  try {
    more = store_.prune(now);
    prune_failure_.clear();
  } catch (const Error& error) {
    if (prune_failure_ != error.what()) log::warning("retention will try again: {}", error.what());
    prune_failure_ = error.what();
  }
  last_prune_ = read_clocks().steady;
  if (last_prune_ - now.steady >= long_step)
    log::debug("a step of retention took {} ms", (last_prune_ - now.steady).count());
  next_prune_ = last_prune_ + (more ? 2ms : prune_interval);
}

}  // namespace rota
