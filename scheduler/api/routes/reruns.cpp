// Rerunning a job's fires by filter, a page at a time.

#include "scheduler/store/reruns.hpp"

#include <fmt/core.h>

#include "scheduler/api/responses.hpp"
#include "scheduler/api/routes/routes.hpp"
#include "scheduler/api/routes/shared.hpp"
#include "scheduler/core/members.hpp"

namespace rota::api {
namespace {

constexpr std::size_t runs_examined_in_call = 1000;

/// One call, from its body to its commit.
struct Rerunning {
  JobPath job;
  store::RunFilter filter;
  store::Paging paging{runs_examined_in_call};
  bool dry_run = false;
  /// Two calls that read the store before either commits would rerun the same fires.
  JobClaims::Claim claim;
  store::Page<Rerun> fires;
};

std::vector<RunState> read_outcomes_to_rerun(JsonValue json) {
  std::vector<RunState> states;
  json.each_item([&](JsonValue item) {
    const auto state = from_name<RunState>(item.view());
    if (!state || !is_finished(*state) || *state == RunState::succeeded) {
      item.fail(phrases::not_a_choice("failed, timed_out, lost, cancelled, skipped"));
    }
    if (std::ranges::find(states, *state) == states.end()) states.push_back(*state);
  });
  if (states.empty()) json.fail(phrases::empty());
  return states;
}

Rerunning read_rerunning(JsonValue json) {
  const JsonMembers body(json, {"job", "from", "to", "states", "dry_run", "cursor"});
  Rerunning rerunning{JobPath::read(body.at("job"))};
  store::RunFilter& filter = rerunning.filter;
  filter.states = {RunState::failed, RunState::timed_out, RunState::lost};
  if (const auto v = body.find("states")) filter.states = read_outcomes_to_rerun(*v);
  if (const auto v = body.find("from")) filter.from = v->time();
  if (const auto v = body.find("to")) filter.to = v->time();
  if (filter.from && filter.to && *filter.from >= *filter.to) throw from_not_before_to();
  if (const auto v = body.find("dry_run")) rerunning.dry_run = v->boolean();
  if (const auto v = body.find("cursor")) rerunning.paging.cursor = v->text(32);
  return rerunning;
}

http::Response reruns_response(const store::Page<Rerun>& fires, int status) {
  const auto write = [&](JsonWriter& json) {
    json.field("count", fires.items.size()).field("next_cursor", unless_empty(fires.next_cursor));
  };
  return object_response(write, status);
}

/// Cuts the page short where the group's backlog is full, so that the next call goes on there.
void rerun_page(const Call& call, Change& change, const Job& job, store::Page<Rerun>& fires) {
  std::vector<Rerun> done;
  for (Rerun& rerun : fires.items) {
    try {
      change.core.rerun(rerun, call.caller().actor(), true);
    } catch (const Error& error) {
      // Its flow has moved on, as when someone else has just rerun it.
      if (rerun.flow && error.cause() == Cause::conflict) continue;
      if (done.empty()) throw;
      fires.next_cursor = std::to_string(rerun.run.id);
      break;
    }
    if (!rerun.flow) change.rerun_fires.push_back(rerun.run.fire);
    done.push_back(std::move(rerun));
  }
  fires.items = std::move(done);
  if (fires.items.empty()) return;
  change.audit(job_action("job.rerun", job,
                          fmt::format("{} of the fires from run {} to run {}", fires.items.size(),
                                      fires.items.back().run.id, fires.items.front().run.id)));
}

void commit_reruns(Call& call, const std::shared_ptr<Rerunning>& rerunning) {
  call.change(
      [rows = rerunning->fires.items.size()](const Scheduler&) { return Lookup{.rows = rows}; },
      [&call, rerunning](Change& change) -> Call::Step {
        // A refusal gives it up before the answer goes out, so that the caller may try again.
        JobClaims::Claim claim = std::move(rerunning->claim);
        const Job job = permitted_job(call, change.core, *rerunning->filter.job);
        rerun_page(call, change, job, rerunning->fires);
        rerunning->claim = std::move(claim);
        return [&call, rerunning] {
          rerunning->claim.reset();
          call.send(reruns_response(rerunning->fires, 202));
        };
      });
}

void post_rerun(Call& call) {
  const auto rerunning = std::make_shared<Rerunning>(read_rerunning(call.body()));
  rerunning->filter.groups = call.groups();
  call.visit([&call, rerunning](const Scheduler& core) {
    const JobId job = rerunning->job.find(call, core, "job").id;
    rerunning->filter.job = job;
    if (!rerunning->dry_run) rerunning->claim = claim_reruns(call, job);
    call.read([&call, rerunning](store::Connection& db) {
      rerunning->fires = store::list_fires_to_rerun(db, rerunning->filter, rerunning->paging);
      if (rerunning->dry_run) return call.send(reruns_response(rerunning->fires, 200));
      commit_reruns(call, rerunning);
    });
  });
}

}  // namespace

Routes rerun_routes() { return {{"POST", "/runs/rerun", group_operator, post_rerun}}; }

}  // namespace rota::api
