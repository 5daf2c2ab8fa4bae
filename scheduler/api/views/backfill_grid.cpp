#include "scheduler/api/views/backfill_grid.hpp"

#include <map>

#include "scheduler/api/responses.hpp"
#include "scheduler/core/zone.hpp"
#include "scheduler/store/flow_store.hpp"

namespace rota::api {
namespace {

constexpr std::size_t most_grid_columns = 200;
constexpr std::size_t most_steps_read_for_grid = 200'000;

/// The jobs of all the page's graphs, which differ if the pipeline was edited meanwhile.
struct GridColumns {
  std::vector<FlowNode> nodes;
  std::map<JobId, std::size_t> of_job;
  bool are_cut = false;
  std::set<std::int64_t> seen_shapes;

  void add(const FlowNode& node) {
    if (of_job.contains(node.job)) return;
    are_cut = nodes.size() == most_grid_columns;
    if (are_cut) return;
    of_job[node.job] = nodes.size();
    nodes.push_back({node.job, node.group, node.name});
  }

  /// Each job comes after those that it waits for.
  void add(const FlowShape& shape) {
    if (!seen_shapes.insert(shape.id).second) return;
    std::vector<std::size_t> edges_passed(shape.nodes.size());
    std::vector<std::int32_t> order{0};
    for (std::size_t next = 0; next < order.size() && !are_cut; ++next) {
      add(shape.at(order[next]));
      for (const std::int32_t dependant : shape.at(order[next]).dependants) {
        if (++edges_passed[static_cast<std::size_t>(dependant)] == shape.at(dependant).after.size())
          order.push_back(dependant);
      }
    }
  }
};

const Zone& zone_or_utc(const std::string& name) try {
  return Zone::named(name);
} catch (const Error&) {
  return Zone::utc();  // The host no longer has it.
}

}  // namespace

void write_backfill_grid(JsonWriter& json, store::Connection& db, const Backfill& backfill,
                         store::Page<store::BackfillDate> dates,
                         const std::function<bool(std::string_view group)>& may_see) {
  GridColumns columns;
  columns.add(FlowNode{backfill.job, backfill.group, backfill.name});
  store::FlowReader flows(db);
  std::map<Time, std::vector<std::optional<RunState>>> cells;
  std::size_t steps_read = 0;
  for (const store::BackfillDate& date : dates.items) {
    if (steps_read >= most_steps_read_for_grid) {
      dates.next_cursor = std::to_string(to_millis(date.scheduled_at));
      break;
    }
    std::vector<std::optional<RunState>>& row = cells[date.scheduled_at];
    if (!date.has_flow) row.emplace_back(date.state);
    const auto graph = date.has_flow ? flows.find(date.fire, store::Outputs::none) : std::nullopt;
    if (!graph) continue;
    steps_read += graph->steps.size();
    columns.add(*graph->shape);
    row.resize(columns.nodes.size());
    for (const FlowStep& step : graph->steps) {
      const auto column = columns.of_job.find(graph->shape->at(step.position).job);
      if (column != columns.of_job.end()) row[column->second] = step.state;
    }
  }
  dates.items.resize(cells.size());

  write_objects(json, "steps", columns.nodes, [&](JsonWriter&, const FlowNode& node) {
    static const FlowNode hidden;
    const FlowNode& shown = may_see(node.group) ? node : hidden;
    json.field("job", unless_empty(shown.job)).field("job_name", shown.name);
    json.field("group", shown.group);
  });
  json.field_if_set("steps_omitted", columns.are_cut);
  const Zone& zone = zone_or_utc(backfill.timezone);
  write_page(json, dates, [&](JsonWriter&, const store::BackfillDate& date) {
    std::vector<std::optional<RunState>>& row = cells.at(date.scheduled_at);
    row.resize(columns.nodes.size());
    json.field("scheduled_at", date.scheduled_at).field("state", date.state);
    json.field("scheduled_date", format_date(zone.date_of(date.scheduled_at)));
    json.field("fire", date.fire).field("flow", unless_empty(date.has_flow ? date.fire : 0));
    json.field("steps", row);
  });
}

}  // namespace rota::api
