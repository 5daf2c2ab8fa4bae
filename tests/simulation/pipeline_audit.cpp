// The Auditor's checks of fan-outs, concurrencies of flows, backfills, calendars and maintenance.

#include "scheduler/core/zone.hpp"
#include "tests/simulation/auditor.hpp"

namespace rota::simulation {

namespace {

bool is_counted_as_lost(const Batch& batch, const Run& run) {
  return std::ranges::any_of(batch.item_results, [&](const ItemResult& result) {
    return result.run == run.id && result.state != RunState::succeeded;
  });
}

}  // namespace

void Auditor::note_items(const Batch& batch) {
  for (const FlowStep& step : batch.flow_steps) {
    const FanOut& fan_out = step.details->fan_out;
    if (fan_out.id != 0) fan_out_of_fire_[fan_out.fire] = fan_out.id;
  }
  for (const std::vector<Run>* runs : {&batch.changed_runs, &batch.new_runs}) {
    for (const Run& run : *runs) {
      const auto fan_out = fan_out_of_fire_.find(run.fire);
      if (fan_out == fan_out_of_fire_.end() || run.state != RunState::succeeded ||
          run.details->message_code == "no_items") {
        continue;
      }
      succeeded_items_[fan_out->second].insert(run.shard_index);
      // A result that replaces `lost` may come after the item has been counted.
      if (const auto before = store_.runs.find(run.id); before != store_.runs.end() &&
                                                        before->second.state == RunState::running &&
                                                        !is_counted_as_lost(batch, run))
        done_items_.emplace(std::pair(fan_out->second, run.shard_index), batch.counters.next_run);
    }
  }
}

void Auditor::check_item(const Run& run, const Start& start) {
  const auto fan_out = fan_out_of_fire_.find(run.fire);
  require(fan_out != fan_out_of_fire_.end() || !start.item, Rule::items,
          "run {} has an item, but no fan-out", run.id);
  if (fan_out == fan_out_of_fire_.end()) return;
  const auto done = done_items_.find({fan_out->second, start.shard_index});
  require(done == done_items_.end() || run.id < done->second, Rule::items,
          "run {} repeats an item that has succeeded", run.id);
  if (!start.item) return;
  // Each line of an output begins with its run's id.
  require(store_.runs.at(std::stoll(*start.item)).flow == run.flow, Rule::items,
          "run {} got an item of another flow", run.id);
  const auto [text, is_new] =
      item_texts_.emplace(std::pair(fan_out->second, start.shard_index), *start.item);
  require(text->second == *start.item, Rule::items, "run {} got another's item", run.id);
}

void Auditor::check_fan_out(const FlowStep& step) const {
  const FanOut& fan_out = step.details->fan_out;
  if (step.state != RunState::succeeded) return;
  const auto succeeded = succeeded_items_.find(fan_out.id);
  std::set<std::string> texts;
  for (auto item = item_texts_.lower_bound({fan_out.id, 0});
       item != item_texts_.end() && item->first.first == fan_out.id; ++item) {
    texts.insert(item->second);
  }
  require(
      (succeeded != succeeded_items_.end() ? std::ssize(succeeded->second) : 0) == fan_out.total,
      Rule::items, "step {} of flow {} succeeded without all its items", step.position, step.flow);
  if (!fan_out.has_list) return;
  const std::string list = fan_out.list ? store_.output_of(*fan_out.list) : fan_out.list_text;
  std::set<std::string> lines;
  for (const std::string_view line : split_at(list, '\n')) {
    if (!line.empty()) lines.emplace(line);
  }
  // A rerun of a fan-out that gave the list may have added to it since.
  require(
      fan_out.list && fan_out.list->of_items ? std::ranges::includes(lines, texts) : lines == texts,
      Rule::items, "step {} of flow {} did not run the items of its list", step.position,
      step.flow);
}

void Auditor::check_new_flow(const Flow& flow) const {
  const auto job = store_.jobs.find(flow.job);
  if (job == store_.jobs.end() || flow.state != RunState::running) return;
  int going = 0;
  int of_backfill = 0;
  for (const auto& [id, graph] : store_.flows) {
    const Flow& other = graph.flow;
    if (other.job != flow.job || other.state != RunState::running || other.details->queued)
      continue;
    ++going;
    // The rerun of a single step does not wait for a backfill.
    of_backfill += other.backfill == flow.backfill && other.reruns == 0 ? 1 : 0;
  }
  require(going <= job->second.spec->options->flow_concurrency.value_or(going), Rule::flows,
          "flow {} passes its job's flow_concurrency", flow.id);
  require(flow.backfill.concurrency == 0 || of_backfill <= flow.backfill.concurrency, Rule::flows,
          "flow {} passes its backfill's concurrency", flow.id);
}

void Auditor::check_start(const Batch& batch, const Run& run) const {
  require(!batch.groups.empty() || !store_.groups.at(run.group).maintenance_until,
          Rule::maintenance, "run {} was sent during maintenance", run.id);
  const auto job = store_.jobs.find(run.job);
  if (job == store_.jobs.end() || job->second.revision != store_.runs.at(run.fire).revision ||
      job->second.revision != run.revision || !fan_out_of_fire_.contains(run.fire) ||
      job->second.updated_at >= store_.flows.at(run.flow).flow.started_at ||
      world_.clock_has_stepped) {
    return;
  }
  const auto going = std::ranges::count_if(runs_of_fire_.at(run.fire), [&](RunId id) {
    return store_.runs.at(id).state == RunState::running;
  });
  require(going <= job->second.spec->options->max_parallel.value_or(going), Rule::items,
          "run {} passes max_parallel", run.id);
}

void Auditor::check_calendar(const Job& job, Time now) const {
  const std::string& name = job.spec->schedule.calendar_name();
  const std::optional<Time> due = store_.statuses.at(job.id).next_due;
  if (name.empty() || !due || *due <= store_.counters.clock || world_.clock_has_stepped) return;
  const bool works = store_.calendars.at(name).calendar.is_working(Zone::utc().date_of(now));
  require(works == (*due < now + 1min), Rule::due_times_accounted,
          "job {} does not follow its calendar", job.id);
}

void Auditor::check_backfills() const {
  std::map<BackfillId, std::set<Time>> dates;
  for (const auto& [id, run] : store_.runs) {
    if (run.trigger != Trigger::backfill || id != run.fire) continue;
    require(dates[run.details->backfill.id].insert(run.scheduled_at).second,
            Rule::starts_at_most_once, "run {} repeats a date of its backfill", id);
  }
  for (const auto& [id, backfill] : store_.backfills) {
    require(std::ssize(dates[id]) == backfill.total || !store_.jobs.contains(backfill.job),
            Rule::accepted_work_runs, "backfill {} lacks some of its fires", id);
  }
}

}  // namespace rota::simulation
