#include "executor/agent.hpp"

#include <fmt/core.h>

#include "common/log.hpp"

namespace rota::executor {
namespace {

/// Longer than the scheduler takes to notice that the earlier holder of an id has gone.
constexpr Duration conflict_patience = 10s;
/// How long a drained executor waits for a scheduler that takes none of its results.
constexpr Duration delivery_patience = 2s;
constexpr Duration farewell_timeout = 1s;

}  // namespace

Agent::Agent(const Options& options, const NamedHandlers& handlers, http::Loop& loop,
             std::function<void(std::string)> on_end)
    : options_(options),
      loop_(loop),
      on_end_(std::move(on_end)),
      link_(loop, options),
      folder_(options.data, options.kill_timeout),
      spool_{.folder = folder_.outbox(), .max_disk_bytes = options.max_spool_bytes},
      outbox_(spool_),
      reporter_(options, loop, link_, outbox_,
                [this](bool acknowledged) {
                  if (acknowledged) stalled_since_.reset();
                  leave_when_done();
                }),
      runner_({options, handlers, loop, folder_, spool_, outbox_},
              [this] {
                reporter_.flush();
                leave_when_done();
              }),
      heartbeat_{.group = options.group,
                 .id = options.id,
                 .incarnation = folder_.incarnation(),
                 .replaces = folder_.replaces(),
                 .profile = runner_.profile()} {}

void Agent::start() {
  log::info("executor {} of the group {} is starting, with its data in {}", options_.id,
            options_.group, options_.data.string());
  send_heartbeat();
}

// A heartbeat that is still open is left to the scheduler to answer, since aborting it would say
// that the executor has died. Its answer is ignored.
void Agent::send_heartbeat() {
  heartbeat_.installation = outbox_.installation();
  const Seen& seen = seen_[heartbeat_.installation];
  heartbeat_.epoch = seen.epoch;
  heartbeat_.sequence = seen.sequence;
  heartbeat_.watermark = seen.watermark;
  runner_.list_runs(heartbeat_);
  outbox_.list_results(heartbeat_.holding);
  const std::int64_t beat = ++heartbeat_.beat;
  const bool last = heartbeat_.presence == Presence::leaving;
  link_.post(heartbeat_path, encode(heartbeat_),
             last ? farewell_timeout : link_.heartbeat_timeout(),
             [this, beat](const http::Reply& reply) {
               if (beat == heartbeat_.beat) answered(reply);
             });
}

void Agent::answered(const http::Reply& reply) {
  const bool accepted = reply.answered() && reply.response.status == 200;
  if (heartbeat_.presence == Presence::leaving) {
    if (accepted || ++farewells_ >= link_.url_count()) return end();
    return retry(describe_failure(reply));
  }
  if (!accepted) return turned_down(reply);

  Orders orders;
  try {
    orders = decode_orders(reply.response.body);
  } catch (const Error& error) {
    return retry(
        fmt::format("its answer is not a Rota scheduler's ({}); check --scheduler", error.what()));
  }
  if (orders.epoch < seen_[orders.installation].epoch) return retry("it no longer leads");
  link_.succeeded();
  ever_accepted_ = true;
  conflict_since_.reset();
  obey(std::move(orders));
  reporter_.resume();
  send_heartbeat();
}

void Agent::turned_down(const http::Reply& reply) {
  const int status = reply.answered() ? reply.response.status : 0;
  const std::string problem = describe_failure(reply);
  // A token that has worked may work again, and running tasks should not die of it.
  if ((status == 400 || status == 401) && is_from_scheduler(reply.response) && !ever_accepted_) {
    return fail(fmt::format("{} refused this executor: {}", link_.url(), problem));
  }
  if (status == 409) {
    const Tick now = read_clocks().steady;
    if (!conflict_since_) conflict_since_ = now;
    if (now - *conflict_since_ >= conflict_patience) {
      return fail(
          fmt::format("another executor of the group {} has the id {}; set --id to "
                      "give this one its own",
                      options_.group, options_.id));
    }
  }
  retry(problem);
}

void Agent::retry(const std::string& problem) {
  reporter_.pause();
  outbox_.save();
  loop_.after(link_.failed(problem), [this, beat = heartbeat_.beat] {
    if (beat == heartbeat_.beat) send_heartbeat();
  });
}

void Agent::obey(Orders orders) {
  if (orders.installation != outbox_.installation()) change_installation(orders.installation);
  Seen& seen = seen_[orders.installation];
  seen.epoch = orders.epoch;
  seen.watermark = std::move(orders.watermark);
  for (Start& start : orders.starts) {
    if (start.sequence <= seen.sequence) continue;
    seen.sequence = start.sequence;
    runner_.start(std::move(start));
  }
  for (const Stop& stop : orders.stops) runner_.cancel(stop.run);
}

void Agent::change_installation(const std::string& installation) {
  if (outbox_.has_results() || runner_.running() > 0) {
    log::warning("the scheduler has another database now; dropping the results for the old one");
  }
  reporter_.pause();
  runner_.disown_all();
  outbox_.start_over(installation);
}

/// No more heartbeats. Running tasks get their time as in a drain, and their results are saved.
void Agent::fail(std::string reason) {
  failure_ = std::move(reason);
  ++heartbeat_.beat;
  reporter_.pause();
  if (runner_.running() > 0) log::error("{}", failure_);
  if (heartbeat_.presence == Presence::ready) drain();
  leave_when_done();
}

void Agent::drain() {
  if (heartbeat_.presence == Presence::leaving) return;
  if (heartbeat_.presence == Presence::draining) return stop_tasks();
  heartbeat_.presence = Presence::draining;
  runner_.drain();
  if (runner_.running() > 0) {
    log::info("draining: {} running, with {} to finish; a second signal stops them now",
              runner_.running(), format_duration(options_.drain_timeout));
    loop_.after(options_.drain_timeout, [this] { stop_tasks(); });
  }
  leave_when_done();
  if (heartbeat_.presence == Presence::draining && failure_.empty()) send_heartbeat();
}

void Agent::stop_tasks() {
  runner_.stop_all(Outcome::failed, "stopped because the executor was shutting down");
}

void Agent::leave_when_done() {
  if (heartbeat_.presence != Presence::draining || runner_.running() > 0) return;
  if (!outbox_.has_results() || !failure_.empty()) return leave();
  const Tick now = read_clocks().steady;
  if (!stalled_since_) {
    stalled_since_ = now;
    loop_.after(delivery_patience + 10ms, [this] { leave_when_done(); });
  }
  if (now - *stalled_since_ >= delivery_patience) leave();
}

void Agent::leave() {
  heartbeat_.presence = Presence::leaving;
  reporter_.pause();
  outbox_.save();
  if (outbox_.has_results()) {
    log::warning("the scheduler has not taken every result; the next start will deliver them");
  }
  if (!failure_.empty()) return end();
  send_heartbeat();
}

void Agent::end() {
  ++heartbeat_.beat;
  on_end_(failure_);
}

}  // namespace rota::executor
