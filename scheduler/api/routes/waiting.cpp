#include "scheduler/api/routes/waiting.hpp"

#include <algorithm>
#include <map>

#include "scheduler/api/responses.hpp"
#include "scheduler/api/views/views.hpp"
#include "scheduler/store/flow_store.hpp"

namespace rota::api {
namespace {

constexpr Duration longest_wait = 10min;

/// A retry is committed with the failure before it, so a fire with no unfinished run has ended.
RunState state_of_fire(store::Connection& db, RunId fire) {
  std::vector<store::ListedRun> runs;
  store::Paging paging{1000};
  do {
    auto page = store::list_runs(db, {.fire = fire}, paging);
    std::ranges::move(page.items, std::back_inserter(runs));
    paging.cursor = std::move(page.next_cursor);
  } while (!paging.cursor.empty());

  std::map<std::int32_t, RunState> by_shard;
  bool unfinished = runs.empty();
  bool begun = false;
  for (auto each = runs.rbegin(); each != runs.rend(); ++each) {
    const Run& run = each->run;
    unfinished = unfinished || !is_finished(run.state);
    begun = begun || run.state != RunState::pending;
    RunState& outcome = by_shard.try_emplace(run.shard_index, run.state).first->second;
    if (supersedes(run.state, outcome)) outcome = run.state;
  }
  if (unfinished) return begun ? RunState::running : RunState::pending;
  const auto by_severity = [](const auto& shard) { return severity(shard.second); };
  return std::ranges::max_element(by_shard, {}, by_severity)->second;
}

/// Looks now and then, less often the longer it has waited. Only the store can say that something
/// has ended, since the core is ahead of its commits.
class FireWaiter : public std::enable_shared_from_this<FireWaiter> {
 public:
  FireWaiter(Call& call, store::ListedRun first, bool replaced, Duration wait)
      : call_(call.shared_from_this()),
        services_(call.context().services),
        first_(std::move(first)),
        replaced_(replaced),
        deadline_(start_ + wait) {}

  void look_later() {
    const Tick now = read_clocks().steady;
    const Duration pause = std::clamp<Duration>((now - start_) / 8, 5ms, 500ms);
    services_.loop.after(std::clamp(deadline_ - now, 0ms, pause),
                         [self = shared_from_this()] { self->look(); });
  }

 private:
  bool is_last_look() const {
    return read_clocks().steady >= deadline_ || !services_.engine.leading();
  }

  /// A flow of any size costs one look-up for as long as the core has it.
  void look() {
    if (call_->responder()->abandoned()) return;
    if (first_.run.flow == 0 || is_last_look()) return ask_store();
    const auto self = shared_from_this();
    services_.engine.visit(
        [self](const Scheduler& core) {
          core.find_flow(self->first_.run.flow) != nullptr ? self->look_later() : self->ask_store();
        },
        [self](const Error&) { self->ask_store(); });
  }

  // The trigger is committed, so neither busy workers nor a failed read may look like a refusal.
  void ask_store() {
    try {
      call_->work([self = shared_from_this()] {
        try {
          self->services_.store.read([&](store::Connection& db) { self->read_outcome(db); });
          self->call_->context().credentials.update();
        } catch (const Error&) {
          return self->go_on();
        }
        // A wait can outlast its caller's rights.
        self->call_->admit();
        self->go_on();
      });
    } catch (const Error&) {
      go_on();
    }
  }

  void read_outcome(store::Connection& db) {
    if (auto stored = store::find_run(db, first_.run.id)) first_ = std::move(*stored);
    const auto graph = first_.run.flow == 0
                           ? std::nullopt
                           : store::FlowReader(db).find(first_.run.flow, store::Outputs::none);
    outcome_ = graph ? graph->flow.state : state_of_fire(db, first_.run.fire);
  }

  void go_on() {
    if (!is_finished(outcome_) && !is_last_look()) return look_later();
    const auto write = [&](JsonWriter& json) {
      write_run(json, first_);
      if (!first_.run.details->key.empty()) json.field("replaced", replaced_);
      json.field("outcome", outcome_);
    };
    call_->send(object_response(write, is_finished(outcome_) ? 200 : 202));
  }

  std::shared_ptr<Call> call_;
  Services& services_;
  store::ListedRun first_;
  bool replaced_;
  RunState outcome_ = RunState::pending;
  Tick start_ = read_clocks().steady;
  Tick deadline_;
};

}  // namespace

std::optional<Duration> requested_wait(const Call& call) {
  const std::optional<Duration> wait = call.query().duration("wait");
  if (!wait || *wait <= longest_wait) return wait;
  throw Error(Cause::invalid,
              Phrase("wait_too_long", "must be at most {limit}", format_duration(longest_wait)),
              "wait");
}

void answer_when_ended(Call& call, store::ListedRun first, bool replaced, Duration wait) {
  std::make_shared<FireWaiter>(call, std::move(first), replaced, wait)->look_later();
}

}  // namespace rota::api
