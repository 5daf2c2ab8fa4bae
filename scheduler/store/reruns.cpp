#include "scheduler/store/reruns.hpp"

#include <map>

#include "scheduler/store/flow_store.hpp"
#include "scheduler/store/select.hpp"

namespace rota::store {
namespace {

/// How a fire stands, from its runs in order of id.
class StoredFire {
 public:
  void add(RunId run, std::int32_t shard, RunState state, bool was_rerun) {
    eligible_ = eligible_ && is_finished(state) && !was_rerun;
    const auto [kept, is_first] = shards_.try_emplace(shard, Attempt{run, state});
    if (!is_first && supersedes(state, kept->second.state)) kept->second = {run, state};
  }

  /// Zero if the fire is unfinished, or has been rerun.
  RunId deciding_run() const {
    if (!eligible_ || shards_.empty()) return 0;
    const auto by_severity = [](const auto& shard) { return severity(shard.second.state); };
    return std::ranges::max_element(shards_, {}, by_severity)->second.run;
  }

 private:
  struct Attempt {
    RunId run;
    RunState state;
  };

  std::map<std::int32_t, Attempt> shards_;
  bool eligible_ = true;
};

/// Runs `head` on the first runs of the fires, and then on their others.
void on_runs_of_fires(Connection& db, const std::vector<RunId>& fires, const std::string& head,
                      std::string_view tail, const std::function<void(Fields&)>& visit) {
  Select(db).where_in("id", fires).run(head, tail, visit);
  Select(db).where("fire IS NOT NULL").where_in("fire", fires).run(head, tail, visit);
}

}  // namespace

Page<Rerun> list_fires_to_rerun(Connection& db, const RunFilter& filter, const Paging& paging) {
  Page<ListedRun> candidates = list_runs(db, filter, paging);
  std::map<RunId, StoredFire> fires;
  std::vector<RunId> ids;
  for (const ListedRun& listed : candidates.items) {
    if (listed.run.flow == 0 && fires.try_emplace(listed.run.fire).second)
      ids.push_back(listed.run.fire);
  }
  on_runs_of_fires(db, ids,
                   "SELECT COALESCE(fire, id), id, shard_index, state, was_rerun FROM runs",
                   "ORDER BY id", [&](Fields& row) {
                     StoredFire& fire = fires.at(row.number());
                     const RunId run = row.number();
                     const auto shard = row.number<std::int32_t>();
                     const auto state = row.number<RunState>();
                     fire.add(run, shard, state, row.maybe_number().has_value());
                   });
  Page<Rerun> page{.next_cursor = std::move(candidates.next_cursor)};
  FlowReader flows(db);
  std::set<RunId> seen_steps;
  for (auto& [run, job_name] : candidates.items) {
    if (run.reason == Reason::upstream || run.details->count > 1) continue;
    if (run.flow == 0) {
      if (fires.at(run.fire).deciding_run() == run.id) page.items.push_back({std::move(run)});
      continue;
    }
    if (!seen_steps.insert(run.fire).second) continue;
    if (flows.has_enough_to_rerun()) {
      page.next_cursor = std::to_string(run.id);
      break;
    }
    std::shared_ptr<const FlowGraph> flow = flows.to_rerun(run.flow);
    const auto is_its_step = [&, fire = run.fire](const FlowStep& step) {
      return step.fire == fire && std::ranges::count(filter.states, step.state) > 0;
    };
    if (flow && std::ranges::any_of(flow->steps, is_its_step))
      page.items.push_back({std::move(run), std::move(flow)});
  }
  return page;
}

void mark_as_rerun(Connection& db, const std::vector<RunId>& fires) {
  on_runs_of_fires(db, fires, "UPDATE runs SET was_rerun = 1", "", [](Fields&) {});
}

}  // namespace rota::store
