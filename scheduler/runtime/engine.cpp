#include "scheduler/runtime/engine.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <future>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "common/log.hpp"
#include "common/phrases.hpp"
#include "scheduler/runtime/committer.hpp"
#include "scheduler/runtime/faults.hpp"

namespace rota {
namespace {

constexpr Duration longest_sleep = 250ms;
// A round that comes this late means that the process was suspended.
constexpr Duration suspension_threshold = 2s;
// How long callers wait for a commit that keeps failing, and how long a stop does.
constexpr Duration commit_patience = 3s;
constexpr std::size_t max_waiting_calls = 50'000;
// What the large calls that wait for room in a batch may add up to. See Lookup::rows.
constexpr std::size_t max_deferred_rows = 1'000'000;
constexpr std::size_t max_deferred_rows_of_source = 250'000;
// Small steps let a burst's first runs be committed and sent while its last are still decided.
constexpr std::size_t fires_per_round = 1024;
// Past this, due times wait for the store. They become late, and in the end are skipped. It is high
// enough that a slow disk's syncs are a small part of each commit.
constexpr std::size_t max_rows_before_firing = 65'536;

Error unconfirmed(const std::string& cause) {
  return {Cause::unavailable,
          Phrase("unconfirmed", "the change is not confirmed, though it may yet be stored: {cause}",
                 cause)};
}

Error failed_unexpectedly() { return {Cause::internal, phrases::internal_error()}; }

struct Caller {
  Engine::Answer answer;
  Engine::Refuse refuse;
  /// Its writes, among those of the commit.
  std::size_t first_write = 0;
  std::size_t end_write = 0;
};

/// A call that waits for its lookup.
struct Deferred {
  FaultyCalls::Source source;
  Lookup lookup;
  std::function<Engine::Answer(Turn&)> decide;
  Engine::Needs needs = Engine::Needs::room;
  Engine::Refuse refuse;
};

/// An answer's exception must not take the core's thread down with it.
template <class Work>
void refusing_on_error(const Engine::Refuse& refuse, Work work) {
  try {
    work();
  } catch (const Error& error) {
    if (refuse) refuse(error);
  } catch (const std::exception& error) {
    log::error("an answer failed unexpectedly: {}", error.what());
    if (refuse) refuse(failed_unexpectedly());
  }
}

template <class Waiter>
void refuse_all(std::vector<Waiter>& callers, const Error& error) {
  for (const Waiter& caller : std::exchange(callers, {})) {
    if (caller.refuse) caller.refuse(error);
  }
}

}  // namespace

std::size_t subject_of(std::string_view who, std::string_view what) {
  const std::hash<std::string_view> hash;
  return hash(who) * 31 + hash(what);
}

Error not_leading_error() {
  return {Cause::unavailable, Phrase("not_leading", "this scheduler does not lead; try again")};
}

struct Engine::State final : Turn, Committer::Events {
  State(store::Store& store, Settings settings) : store(store), settings(std::move(settings)) {}

  store::Store& store;
  Settings settings;
  std::vector<Listener*> listeners;
  std::unique_ptr<Committer> committer;
  std::thread thread;
  std::atomic<bool> is_leading = false;

  // Guarded by the mutex.
  mutable std::mutex mutex;
  std::condition_variable wake;
  std::condition_variable status_changed;
  std::vector<std::function<void()>> inbox;
  bool accepting = false;
  bool has_tried = false;
  EngineStatus status;

  // The core's thread alone uses these.
  std::unique_ptr<Scheduler> scheduler;
  std::vector<store::Write> writes;
  std::vector<Caller> callers;
  std::vector<Caller> callers_in_flight;
  std::vector<Deferred> deferred;
  bool in_flight = false;
  std::optional<Tick> failing_since;
  std::string failure;
  /// See Store::shortage().
  std::string shortage;
  std::optional<Tick> stop_by;
  FaultyCalls faulty_calls;

  Scheduler& core() override { return *scheduler; }
  void write(std::function<void(store::Connection&)> work) override {
    writes.push_back({std::move(work)});
  }

  void post(std::function<void()> work) {
    {
      const std::lock_guard lock(mutex);
      inbox.push_back(std::move(work));
    }
    wake.notify_one();
  }

  /// Refuses the call if it throws, and passes on any exception that is not a refusal.
  template <class Work>
  void run_call(const FaultyCalls::Source& source, Work& work, Refuse& refuse) {
    try {
      if (!scheduler || stop_by) throw not_leading_error();
      if (!faulty_calls.is_barred(source, scheduler->now().steady)) return work(refuse);
      if (refuse) refuse(failed_unexpectedly());
    } catch (const std::exception& thrown) {
      const auto* error = dynamic_cast<const Error*>(&thrown);
      if (error != nullptr && error->cause() != Cause::internal) {
        if (refuse) refuse(*error);
        return;
      }
      faulty_calls.bar(source, scheduler->now().steady);
      if (refuse) refuse(failed_unexpectedly());
      throw;
    }
  }

  /// Posts `work(refuse)`, to run if this scheduler then leads.
  template <class Work>
  void post_call(const FaultyCalls::Source& source, Work work, Refuse refuse) {
    std::unique_lock lock(mutex);
    if (!accepting || inbox.size() >= max_waiting_calls) {
      const Error error = accepting ? overloaded() : not_leading_error();
      lock.unlock();
      if (refuse) refuse(error);
      return;
    }
    inbox.emplace_back([this, source, work = std::move(work),
                        refuse = std::move(refuse)]() mutable { run_call(source, work, refuse); });
    const bool was_empty = inbox.size() == 1;
    lock.unlock();
    if (was_empty) wake.notify_one();
  }

  static Error overloaded() { return {Cause::overloaded, phrases::too_many_calls()}; }

  const std::string& storage_failure() const { return failing_since ? failure : shortage; }

  Error cannot_store() const {
    return {
        Cause::unavailable,
        Phrase("cannot_store", "nothing can be stored at the moment: {cause}", storage_failure())};
  }

  void check_storage(Needs needs) const {
    if (failing_since || (needs == Needs::room && !shortage.empty())) throw cannot_store();
  }

  void take_turn(const std::function<Answer(Turn&)>& decide, Refuse& refuse) {
    if (callers.size() >= max_waiting_calls) throw overloaded();
    const std::size_t first_write = writes.size();
    try {
      Answer answer = decide(*this);
      callers.push_back({std::move(answer), std::move(refuse), first_write, writes.size()});
    } catch (...) {
      writes.resize(first_write);
      throw;
    }
  }

  /// Returns false if it was deferred.
  bool take_turn_or_defer(Deferred& call, Refuse& refuse) {
    check_storage(call.needs);
    if (scheduler->look_up(call.lookup)) {
      take_turn(call.decide, refuse);
      return true;
    }
    check_storage(Needs::room);  // What it would wait for may itself wait for room.
    deferred.push_back({call.source, std::move(call.lookup), std::move(call.decide), call.needs,
                        std::move(refuse)});
    return false;
  }

  bool has_room_to_defer(const Deferred& call) const {
    if (deferred.size() >= max_waiting_calls) return false;
    if (!call.lookup.is_large()) return true;
    std::size_t rows = 0;
    std::size_t own_rows = 0;
    for (const Deferred& other : deferred) {
      rows += other.lookup.rows;
      own_rows += other.source == call.source ? other.lookup.rows : 0;
    }
    return rows < max_deferred_rows && own_rows < max_deferred_rows_of_source;
  }

  void resume_deferred() {
    std::set<FaultyCalls::Source> served;
    for (Deferred& call : std::exchange(deferred, {})) {
      auto resume = [&](Refuse& refuse) {
        if (take_turn_or_defer(call, refuse) && call.lookup.is_large()) served.insert(call.source);
      };
      guarding_core([&] { run_call(call.source, resume, call.refuse); });
    }
    // Callers with many large calls take turns with the others.
    std::stable_partition(deferred.begin(), deferred.end(),
                          [&](const Deferred& call) { return !served.contains(call.source); });
  }

  void publish_status() {
    is_leading = scheduler != nullptr;
    {
      const std::lock_guard lock(mutex);
      status.leading = is_leading;
      status.storage_failure = storage_failure();
      has_tried = true;
    }
    status_changed.notify_all();
  }

  void storage_works() {
    if (failing_since) log::info("the database works again");
    failing_since.reset();
    failure.clear();
  }

  void led(std::unique_ptr<Scheduler> loaded) override {
    post([this, loaded = std::make_shared<std::unique_ptr<Scheduler>>(std::move(loaded))] {
      if (stop_by) return;
      scheduler = std::move(*loaded);
      const Now now = read_clocks();
      scheduler->excuse_silence(now.steady - scheduler->now().steady);
      scheduler->set_time(now);
      storage_works();
      log::info("leading in epoch {}, with {} job(s)", scheduler->epoch(),
                scheduler->metrics().jobs);
      for (Listener* listener : listeners) listener->on_lead(*scheduler);
      publish_status();
    });
  }

  void following() override {
    post([this] {
      storage_works();
      publish_status();
    });
  }

  void committed(std::shared_ptr<Commit> commit) override {
    post([this, commit = std::move(commit)] {
      in_flight = false;
      const bool recovered = failing_since.has_value();
      storage_works();
      if (recovered) publish_status();
      count_commit(commit->seconds);
      guarding_core([&] {
        if (!scheduler) return;
        // Heartbeats got through, but results were refused.
        if (recovered) scheduler->excuse_silence(0ms);
        scheduler->committed(std::move(commit->answers), shortage.empty());
        for (Listener* listener : listeners) listener->on_commit(*scheduler, commit->batch);
      });
      answer_all(callers_in_flight, commit->writes);
      resume_deferred();
    });
  }

  void failed(std::string cause) override {
    post([this, cause = std::move(cause)] {
      if (failure != cause) log::error("cannot use the database, and will keep trying: {}", cause);
      failure = cause;
      if (!failing_since) failing_since = read_clocks().steady;
      publish_status();
    });
  }

  void room_changed(std::string cause) override {
    post([this, cause = std::move(cause)] {
      shortage = cause;
      shortage.empty() ? log::info("the disk has room again") : log::error("{}", shortage);
      if (!scheduler) return;
      publish_status();
      // As after commits that failed, results have been refused.
      if (shortage.empty()) guarding_core([&] { scheduler->excuse_silence(0ms); });
    });
  }

  void lead_lost() override {
    post([this] { stop_leading(); });
  }

  void stop_leading() {
    discard_core();
    refuse_all(callers_in_flight, unconfirmed("this scheduler stopped leading"));
    in_flight = false;
  }

  void discard_core() {
    if (!scheduler) return;
    is_leading = false;
    for (Listener* listener : listeners) listener->on_follow();
    refuse_all(callers, not_leading_error());
    refuse_all(deferred, not_leading_error());
    scheduler.reset();
    writes.clear();
    publish_status();
  }

  /// An exception may have left a change half made. The batch in flight was whole, and goes on.
  template <class Work>
  void guarding_core(Work work) {
    try {
      work();
    } catch (const std::exception& error) {
      log::error("the scheduler failed unexpectedly, and reloads from the database: {}",
                 error.what());
      if (scheduler) committer->reload(scheduler->epoch(), scheduler->job_in_hand());
      discard_core();
    }
  }

  void count_commit(double seconds) {
    const auto& bounds = EngineStatus::commit_bounds_seconds;
    const auto bucket = std::ranges::lower_bound(bounds, seconds) - bounds.begin();
    const std::lock_guard lock(mutex);
    ++status.commits[static_cast<std::size_t>(bucket)];
    status.commit_seconds += seconds;
  }

  static void answer_all(std::vector<Caller>& waiting, const std::vector<store::Write>& done) {
    for (const Caller& caller : std::exchange(waiting, {})) {
      refusing_on_error(caller.refuse, [&] {
        for (std::size_t i = caller.first_write; i < caller.end_write; ++i) {
          if (done[i].refusal) throw Error(*done[i].refusal);
        }
        if (caller.answer) caller.answer();
      });
    }
  }

  bool may_fire() const {
    return !failing_since && shortage.empty() && !stop_by &&
           scheduler->uncommitted() < max_rows_before_firing;
  }

  void start_commit() {
    if (scheduler->uncommitted() == 0 && writes.empty()) return answer_all(callers, {});
    committer->commit(scheduler->epoch(), std::make_shared<Commit>(Commit{
                                              scheduler->take_batch(), std::exchange(writes, {})}));
    in_flight = true;
    callers_in_flight.swap(callers);
  }

  /// What follows the calls of a round. Returns when the next round is due.
  Tick finish_round() {
    // A waiting batch goes first, so that the store works while the core does.
    if (!in_flight && scheduler->uncommitted() >= fires_per_round) start_commit();
    for (Listener* listener : listeners) listener->on_round(*scheduler);
    if (may_fire()) scheduler->advance(fires_per_round);
    if (!in_flight) start_commit();
    return may_fire() ? scheduler->next_wake() : Tick::max();
  }

  void run() {
    pthread_setname_np(pthread_self(), "rota-core");
    std::vector<std::function<void()>> round;
    for (Tick next_round;;) {
      {
        std::unique_lock lock(mutex);
        wake.wait_until(lock, next_round, [this] { return !inbox.empty(); });
        round.swap(inbox);
      }
      const Now now = read_clocks();
      guarding_core([&] {
        if (!scheduler) return;
        const Duration gap = now.steady - scheduler->now().steady;
        if (gap > suspension_threshold) scheduler->excuse_silence(gap);
        scheduler->set_time(now);
      });
      for (const auto& work : round) guarding_core(std::cref(work));
      round.clear();
      next_round = now.steady + longest_sleep;
      guarding_core([&] {
        if (scheduler) next_round = std::min(next_round, finish_round());
      });
      if (const Duration took = read_clocks().steady - now.steady; took >= long_step)
        log::debug("a round of the core took {} ms", took.count());
      if (failing_since && now.steady - *failing_since > commit_patience) {
        refuse_all(callers_in_flight, unconfirmed(failure));
        refuse_all(callers, unconfirmed(failure));
        refuse_all(deferred, cannot_store());
      }
      if (stop_by && (!in_flight || now.steady > *stop_by)) return stop_leading();
    }
  }
};

Engine::Engine(store::Store& store, Settings settings)
    : state_(std::make_unique<State>(store, std::move(settings))) {}

Engine::~Engine() { stop(); }

void Engine::add_listener(Listener& listener) { state_->listeners.push_back(&listener); }

void Engine::start(std::string own_url) {
  State& state = *state_;
  state.committer =
      std::make_unique<Committer>(state.store, state.settings, std::move(own_url), state);
  state.thread = std::thread([&state] { state.run(); });
  std::unique_lock lock(state.mutex);
  state.accepting = true;
  state.status_changed.wait(lock, [&] { return state.has_tried; });
}

void Engine::stop() {
  State& state = *state_;
  if (!state.thread.joinable()) return;
  {
    const std::lock_guard lock(state.mutex);
    state.accepting = false;
  }
  state.post([&state] {
    state.stop_by = read_clocks().steady + commit_patience;
    if (state.scheduler) state.scheduler->wind_down();
  });
  state.thread.join();
  state.committer.reset();
}

void Engine::reload() {
  state_->post([&state = *state_] {
    if (state.scheduler) state.committer->reload(state.scheduler->epoch(), 0);
    state.discard_core();
  });
}

void Engine::submit(std::function<Answer(Turn&)> decide, Refuse refuse, std::size_t subject,
                    Needs needs) {
  const FaultyCalls::Source source(decide.target_type(), subject);
  state_->post_call(
      source,
      [&state = *state_, decide = std::move(decide), needs](Refuse& own_refuse) {
        state.check_storage(needs);
        state.take_turn(decide, own_refuse);
      },
      std::move(refuse));
}

void Engine::submit_with_lookup(std::function<Lookup(const Scheduler&)> prepare,
                                std::function<Answer(Turn&)> decide, Refuse refuse,
                                std::size_t subject, Needs needs) {
  const FaultyCalls::Source source(decide.target_type(), subject);
  state_->post_call(
      source,
      [&state = *state_, prepare = std::move(prepare),
       call = Deferred{source, {}, std::move(decide), needs}](Refuse& own_refuse) mutable {
        call.lookup = prepare(state.core());
        if (!state.has_room_to_defer(call)) throw State::overloaded();
        state.take_turn_or_defer(call, own_refuse);
      },
      std::move(refuse));
}

void Engine::visit(std::function<void(Scheduler&)> visit, Refuse refuse, std::size_t subject) {
  const FaultyCalls::Source source(visit.target_type(), subject);
  state_->post_call(
      source, [&state = *state_, visit = std::move(visit)](Refuse&) { visit(state.core()); },
      std::move(refuse));
}

void Engine::visit_and_wait(const std::function<void(Scheduler&)>& look) {
  const auto outcome = std::make_shared<std::promise<std::optional<Error>>>();
  auto refusal = outcome->get_future();
  visit(
      [&look, outcome](Scheduler& core) {
        look(core);
        outcome->set_value(std::nullopt);
      },
      [outcome](const Error& error) { outcome->set_value(error); }, look.target_type().hash_code());
  if (const std::optional<Error> error = refusal.get()) throw Error(*error);
}

bool Engine::leading() const { return state_->is_leading; }

EngineStatus Engine::status() const {
  const std::lock_guard lock(state_->mutex);
  return state_->status;
}

}  // namespace rota
