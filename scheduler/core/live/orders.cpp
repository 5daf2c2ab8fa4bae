#include "scheduler/core/live/orders.hpp"

#include "scheduler/core/live/flows.hpp"
#include "scheduler/core/live/step_outputs.hpp"

namespace rota::core {
namespace {

// Scripts can be large, and an answer must stay quick to build, and to send on a slow line.
constexpr std::size_t max_task_bytes_per_answer = 1 << 20;

Start describe_start(const LiveRun& live) {
  const Run& run = live.run;
  const JobSpec& spec = *live.attachment->spec;
  Start start{.sequence = run.sequence,
              .run = run.id,
              .job = run.job,
              .job_name = spec.name,
              .attempt = run.attempt,
              .scheduled_at = run.scheduled_at,
              .shard_index = run.shard_index,
              .shard_total = run.shard_total,
              .task = spec.task,
              .params = run.details->params.value_or(spec.params),
              .timeout = spec.timeout};
  if (run.details.edited()) {
    start.inputs = inputs_of(live);
    start.item = run.details->item;
  }
  if (const LiveFlow* flow = live.fire != nullptr ? live.fire->flow : nullptr) {
    start.flow = run.flow;
    start.flow_params = flow->graph.flow.details->params;
    start.scheduled_date = flow->graph.flow.details->scheduled_date;
    start.max_output = max_output_of(live);
  } else {
    start.scheduled_date = local_date_of(spec, run.scheduled_at);
  }
  if (spec.options.edited()) {
    const JobOptions& options = *spec.options;
    start.env = options.env;
    start.secret_env = options.secrets.env;
    start.secret_headers = options.secrets.headers;
    start.workdir = options.workdir;
    start.user = options.user;
    start.limits = options.limits;
    start.log_encoding = options.log_encoding;
  }
  return start;
}

}  // namespace

void queue_order(State& state, LiveRun& live, OrderList& line) {
  unlink<InOrders>(live);
  line.push_back(live);
  live.attachment->batch = state.batch.number;
  LiveExecutor& executor = live.attachment->executor;
  if (std::exchange(executor.newest_order_batch, live.attachment->batch) !=
      live.attachment->batch) {
    state.uncommitted_orders.emplace_back(live.attachment->batch, executor.key());
  }
}

void release_orders(State& state) {
  for (; !state.uncommitted_orders.empty() &&
         state.uncommitted_orders.front().first <= state.committed_batch;
       state.uncommitted_orders.pop_front()) {
    ExecutorKey& key = state.uncommitted_orders.front().second;
    if (const LiveExecutor* executor = state.find_executor(key.group, key.id)) {
      state.ready[static_cast<std::size_t>(executor->executor.protocol)].insert(std::move(key));
    }
  }
}

Orders take_orders(State& state, LiveExecutor& executor, std::size_t max_starts) {
  Orders orders{.installation = state.installation, .epoch = state.announced_epoch};
  const bool recognises_repeats = executor.capabilities().recognises_repeated_start;

  for (LiveRun& live : executor.stopping) {
    if (live.attachment->batch > state.committed_batch) break;
    if (!std::exchange(live.attachment->stop_sent, true))
      orders.stops.push_back({live.run.id, live.run.job});
  }
  for (std::size_t bytes = 0; !executor.outbox.empty() && orders.starts.size() < max_starts &&
                              bytes < max_task_bytes_per_answer;) {
    LiveRun& live = executor.outbox.front();
    if (live.attachment->batch > state.committed_batch) break;
    executor.outbox.pop_front();
    bytes += size_of(orders.starts.emplace_back(describe_start(live)));
    live.attachment->delivery = recognises_repeats ? Delivery::offered : Delivery::acknowledged;
    if (recognises_repeats) executor.offered.push_back(live);
    if (live.run.details->inputs.flow != 0 && !stored_inputs_of(live).empty()) break;
  }
  return orders;
}

void acknowledge(LiveExecutor& executor, std::int64_t sequence) {
  executor.outbox.splice(executor.outbox.begin(), executor.offered);
  while (!executor.outbox.empty()) {
    LiveRun& live = executor.outbox.front();
    if (live.attachment->delivery == Delivery::unsent || live.run.sequence > sequence) return;
    live.attachment->delivery = Delivery::acknowledged;
    executor.outbox.pop_front();
  }
}

}  // namespace rota::core
