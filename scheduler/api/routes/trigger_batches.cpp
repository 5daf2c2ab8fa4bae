// Many triggers, or cancels by key, in one call.

#include <fmt/core.h>
#include <xxhash.h>

#include <map>

#include "scheduler/api/responses.hpp"
#include "scheduler/api/routes/routes.hpp"
#include "scheduler/api/routes/shared.hpp"
#include "scheduler/core/codec.hpp"

namespace rota::api {
namespace {

constexpr std::size_t max_batch_bytes = 4 << 20;
constexpr std::size_t cancels_in_commit = 500;

/// The jobs that the items of a batch name. Most items name the same few.
class NamedJobs {
 public:
  /// Takes the next item's `job`.
  void add(JsonValue json) {
    of_items_.push_back(
        &jobs_.try_emplace(JobPath::read(json), Named{of_items_.size()}).first->second);
  }

  /// Finds each job the first time. Refuses unless all exist and the caller may act on them.
  void check(const Call& call, const Scheduler& core) {
    for (auto& [path, named] : jobs_) {
      const JobPath same_job = named.job.id == 0 ? path : JobPath(named.job.id);
      named.job = same_job.find(call, core, fmt::format("triggers[{}].job", named.first_item));
    }
  }

  const Job& of_item(std::size_t index) const { return of_items_[index]->job; }

  /// One entry for each group, about the items that `counts` takes.
  template <class Counts>
  void audit(Change& change, const std::string& action, Counts counts) const {
    struct Sum {
      const Job* job;
      bool several_jobs = false;
      std::int64_t items = 0;
    };
    std::map<std::string_view, Sum> sums;
    for (std::size_t i = 0; i < of_items_.size(); ++i) {
      if (!counts(i)) continue;
      Sum& sum = sums.try_emplace(of_item(i).spec->group, Sum{&of_item(i)}).first->second;
      sum.several_jobs = sum.several_jobs || sum.job->id != of_item(i).id;
      ++sum.items;
    }
    for (const auto& [group, sum] : sums) {
      change.audit(job_action(
          action, *sum.job,
          fmt::format("{} in a batch{}", sum.items, sum.several_jobs ? ", with other jobs" : "")));
    }
  }

 private:
  struct Named {
    std::size_t first_item = 0;
    Job job;
  };

  std::map<JobPath, Named> jobs_;
  std::vector<const Named*> of_items_;
};

void each_trigger(Call& call, const std::function<void(JsonValue)>& visit) {
  each_item_up_to(JsonMembers(call.body(), {"triggers"}).at("triggers"), max_triggers_of_a_call,
                  visit);
}

void post_triggers(Call& call) {
  struct Batch {
    NamedJobs jobs;
    TriggerCall triggers;
  };
  const auto batch = std::make_shared<Batch>();
  const std::string& body = call.request().body;
  batch->triggers = {
      .actor = call.caller().actor(),
      .idempotency_key = idempotency_key(call),
      .fingerprint = static_cast<std::int64_t>(XXH3_64bits(body.data(), body.size()))};
  std::vector<bool> keyed;
  each_trigger(call, [&](JsonValue item) {
    const JsonMembers members(item, {"job", "params", "hash_key", "executors", "key", "at", "delay",
                                     "priority", "expires_after"});
    batch->jobs.add(members.at("job"));
    batch->triggers.items.push_back({.request = read_trigger(members)});
    keyed.push_back(!batch->triggers.items.back().request.key.empty());
  });
  const auto prepare = [&call, batch](const Scheduler& core) {
    batch->jobs.check(call, core);
    std::size_t index = 0;
    for (TriggerCall::Item& item : batch->triggers.items)
      item.job = batch->jobs.of_item(index++).id;
    return batch->triggers.lookup();
  };
  call.change(prepare, [&call, batch, keyed = std::move(keyed)](Change& change) {
    batch->jobs.check(call, change.core);
    Triggered triggered = change.core.trigger(std::move(batch->triggers));
    if (!triggered.repeated)
      batch->jobs.audit(change, "job.trigger", [](std::size_t) { return true; });
    return call.finish([&call, keyed, fires = std::move(triggered.fires)] {
      std::size_t index = 0;
      const auto write = [&](JsonWriter& json, const AcceptedFire& fire) {
        json.field("id", fire.id);
        if (keyed[index++]) json.field("replaced", fire.replaced);
      };
      call.send(object_response(
          [&](JsonWriter& json) { write_objects(json, "items", fires, write); }, 202));
    });
  });
}

struct Cancels {
  NamedJobs jobs;
  std::vector<JobKey> keys;
  /// For each key so far, the run that it cancelled or zero.
  std::vector<RunId> runs;
};

/// A cancel rewrites rows all over the database, so a long list takes several commits.
void cancel_next_slice(Call& call, const std::shared_ptr<Cancels>& batch) {
  const std::size_t from = batch->runs.size();
  const std::size_t to = std::min(from + cancels_in_commit, batch->keys.size());
  const auto slice = [batch, from, to] {
    return std::vector(batch->keys.begin() + static_cast<std::ptrdiff_t>(from),
                       batch->keys.begin() + static_cast<std::ptrdiff_t>(to));
  };
  const auto prepare = [&call, batch, from, to, slice](const Scheduler& core) {
    batch->jobs.check(call, core);
    for (std::size_t i = from; i < to; ++i) batch->keys[i].job = batch->jobs.of_item(i).id;
    return Lookup{.keys = slice(), .rows = to - from};
  };
  call.change(prepare, [&call, batch, from, to, slice](Change& change) -> Call::Step {
    batch->jobs.check(call, change.core);
    std::ranges::copy(change.core.cancel_waiting(slice(), call.caller().actor()),
                      std::back_inserter(batch->runs));
    batch->jobs.audit(change, "backlog.cancel_keys",
                      [&](std::size_t i) { return i >= from && i < to && batch->runs[i] != 0; });
    if (to < batch->keys.size()) return [&call, batch] { cancel_next_slice(call, batch); };
    return call.finish([&call, batch] {
      const auto write = [](JsonWriter& json, RunId run) { json.field("cancelled", run != 0); };
      call.send(object_response(
          [&](JsonWriter& json) { write_objects(json, "items", batch->runs, write); }));
    });
  });
}

void post_cancels(Call& call) {
  const auto batch = std::make_shared<Cancels>();
  each_trigger(call, [&](JsonValue item) {
    const JsonMembers members(item, {"job", "key"});
    batch->jobs.add(members.at("job"));
    batch->keys.push_back({.key = read_trigger_key(members.at("key"))});
  });
  cancel_next_slice(call, batch);
}

}  // namespace

Routes trigger_batch_routes() {
  return {
      {"POST", "/triggers", group_operator, post_triggers, {}, max_batch_bytes},
      {"POST", "/triggers/cancel", group_operator, post_cancels, {}, max_batch_bytes},
  };
}

}  // namespace rota::api
