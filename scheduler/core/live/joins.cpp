#include "scheduler/core/live/joins.hpp"

#include "scheduler/core/live/journal.hpp"

namespace rota::core {
namespace {

// They are stored with the job's status, in every commit that changes it.
constexpr std::size_t most_backfilled_arrivals = 2000;

/// The name of an upstream job that is still to come. If there is none, the arrivals are used up.
const std::string* join_live(State& state, LiveJob& job, const FlowGraph& graph,
                             const FlowStep& step) {
  const std::vector<JobId>& before = job.status.marks->arrived;
  std::set<JobId> arrived(before.begin(), before.end());
  for (const FlowEdge& edge : graph.shape->at(step.position).after) {
    const JobId upstream = graph.shape->at(edge.from).job;
    // Only its latest end counts.
    is_met(graph, edge) ? void(arrived.insert(upstream)) : void(arrived.erase(upstream));
  }
  job.status.marks.edit().arrived.assign(arrived.begin(), arrived.end());
  touch(state, job);
  for (const Upstream& upstream : job.spec().options->after) {
    if (!arrived.contains(upstream.job)) return &upstream.name;
  }
  if (unmet_edge(graph, step) == nullptr) forget_arrivals(state, job);
  return nullptr;
}

/// The same among the backfills of the flow's date.
const std::string* join_backfills(State& state, LiveJob& job, const FlowGraph& graph,
                                  const FlowStep& step) {
  const Time due = graph.flow.scheduled_at;
  const Date date = parse_date(graph.flow.scheduled_date());
  std::map<JobId, bool> in_flow;
  for (const FlowEdge& edge : graph.shape->at(step.position).after)
    in_flow[graph.shape->at(edge.from).job] = is_met(graph, edge);
  std::vector<BackfilledArrival>& arrivals = job.status.marks.edit().backfilled;
  touch(state, job);
  std::erase_if(arrivals, [&](const BackfilledArrival& earlier) {
    return earlier.scheduled_at == due && in_flow.contains(earlier.job);
  });

  std::map<JobId, Time> others;
  for (const BackfilledArrival& other : arrivals) {
    if (other.date == date && !in_flow.contains(other.job))
      others.emplace(other.job, other.scheduled_at);
  }
  const std::vector<Upstream>& after = job.spec().options->after;
  const auto missing = std::ranges::find_if_not(after, [&](const Upstream& upstream) {
    return in_flow.contains(upstream.job) || others.contains(upstream.job);
  });
  if (missing == after.end() && unmet_edge(graph, step) == nullptr) {
    std::erase_if(arrivals, [&](const BackfilledArrival& other) {
      const auto used = others.find(other.job);
      return used != others.end() && used->second == other.scheduled_at;
    });
    return nullptr;
  }
  if (missing == after.end()) return nullptr;
  for (const auto& [upstream, has_ended_as_asked] : in_flow) {
    if (has_ended_as_asked) arrivals.push_back({due, date, upstream});
  }
  if (arrivals.size() > most_backfilled_arrivals)
    arrivals.erase(arrivals.begin(), arrivals.end() - most_backfilled_arrivals);
  return &missing->name;
}

}  // namespace

bool is_met(const FlowGraph& graph, const FlowEdge& edge) {
  const RunState outcome = graph.at(edge.from).state;
  if (edge.on == Condition::always) return true;
  return edge.on == Condition::success ? outcome == RunState::succeeded : is_failure(outcome);
}

const FlowEdge* unmet_edge(const FlowGraph& graph, const FlowStep& step) {
  const FlowNode& node = graph.shape->at(step.position);
  const auto holds = [&](const FlowEdge& edge) { return is_met(graph, edge); };
  if (node.join == Join::any && std::ranges::any_of(node.after, holds)) return nullptr;
  const auto unmet = std::ranges::find_if_not(node.after, holds);
  return unmet == node.after.end() ? nullptr : &*unmet;
}

bool was_passed_over(const FlowGraph& graph, const FlowStep& step) {
  return step.state == RunState::skipped && !step.details->left_to_other_flow &&
         unmet_edge(graph, step) == nullptr;
}

std::optional<Phrase> reason_not_to_run(State& state, LiveJob& job, const FlowGraph& graph,
                                        FlowStep& step) {
  const bool spans_flows =
      graph.shape->at(step.position).join == Join::all && !step.details->has_joined;
  const bool is_backfill = graph.flow.backfill.id != 0;
  const std::string* awaited =
      spans_flows ? (is_backfill ? join_backfills : join_live)(state, job, graph, step) : nullptr;
  if (const FlowEdge* unmet = unmet_edge(graph, step)) {
    return Phrase("skipped_upstream",
                  "It runs on the {condition} of {job}, which ended as {outcome}",
                  name_of(unmet->on), graph.shape->at(unmet->from).name,
                  name_of(graph.at(unmet->from).state));
  }
  if (!spans_flows) return std::nullopt;
  if (awaited == nullptr) {
    step.details.edit().has_joined = true;
    return std::nullopt;
  }
  step.details.edit().left_to_other_flow = true;
  if (is_backfill) {
    return Phrase("skipped_until_backfilled",
                  "It also waits for {job}, and will run when that is backfilled for this date",
                  *awaited);
  }
  return Phrase("skipped_until_all", "It also waits for {job}, and will run in that job's flow",
                *awaited);
}

void forget_arrivals(State& state, LiveJob& job) {
  if (job.status.marks->arrived.empty()) return;
  job.status.marks.edit().arrived.clear();
  touch(state, job);
}

}  // namespace rota::core
