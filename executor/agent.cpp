#include "executor/agent.hpp"

#include <fmt/core.h>

#include "common/log.hpp"
#include "executor/cgroup.hpp"

namespace rota::executor {
namespace {

/// Longer than the scheduler takes to notice that the earlier holder of an id has gone.
constexpr Duration conflict_patience = 10s;
/// How long a drained executor waits for a scheduler that takes none of its results.
constexpr Duration delivery_patience = 2s;
constexpr Duration farewell_timeout = 1s;
/// Well within the silence after which the scheduler takes an executor to be offline.
constexpr Duration sign_of_life_interval = 1s;
constexpr Duration fitness_check_interval = 1s;
constexpr Duration watermark_save_interval = 100ms;
constexpr const char* shutdown_message = "stopped because the executor was shutting down";

KeeperSettings keeper_settings(const Options& options, const NamedHandlers& handlers,
                               const std::filesystem::path& cgroup) {
  KeeperSettings settings{.options = options, .cgroup = cgroup};
  for (const auto& [name, handler] : handlers) {
    if (handler.kind == NamedHandler::Kind::command) settings.commands[name] = handler.command;
  }
  return settings;
}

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
      // A program that only embeds the library has its cgroup for purposes of its own.
      cgroup_(options.keeper.empty() ? std::filesystem::path() : claim_cgroup()),
      keepers_(keeper_settings(options, handlers, cgroup_), loop, outbox_, [this] { on_news(); }),
      reporter_(options, loop, link_, outbox_, keepers_,
                [this](bool acknowledged) {
                  if (acknowledged) stalled_since_.reset();
                  leave_when_done();
                }),
      runner_({options, handlers, loop, folder_, spool_, outbox_, cgroup_}, [this] { on_news(); }),
      heartbeat_{.group = options.group,
                 .id = options.id,
                 .incarnation = folder_.incarnation(),
                 .replaces = folder_.replaces(),
                 .profile = runner_.profile()} {}

void Agent::start() {
  log::info("executor {} of the group {} is starting, with its data in {}", options_.id,
            options_.group, options_.data.string());
  seen_[outbox_.installation()].watermark = saved_watermark_ = outbox_.saved_watermark();
  // The scheduler takes whatever the first heartbeat does not hold to be lost.
  keepers_.adopt([this] {
    has_adopted_ = true;
    heartbeat_.presence == Presence::ready ? send_heartbeat() : leave_when_done();
    if (heartbeat_.presence == Presence::draining) send_heartbeat();
  });
}

void Agent::on_news() {
  reporter_.flush();
  leave_when_done();
}

// With it, the next incarnation can show a scheduler that its database has been put back.
void Agent::save_watermark() {
  const std::string& watermark = seen_[outbox_.installation()].watermark;
  if (watermark == saved_watermark_) return;
  outbox_.save_watermark(saved_watermark_ = watermark);
  next_watermark_save_ = read_clocks().steady + watermark_save_interval;
}

void Agent::check_fitness() {
  ExecutorProfile& profile = heartbeat_.profile;
  const Tick now = read_clocks().steady;
  const bool needs_files = !profile.tasks.empty() || !profile.handlers.empty();
  if (!needs_files || now < next_fitness_check_) return;
  next_fitness_check_ = now + fitness_check_interval;
  const std::string problem = folder_.problem(!options_.users.empty());
  if (std::exchange(profile.problem, problem) == problem) return;
  problem.empty() ? log::info("taking runs again") : log::error("taking no runs: {}", problem);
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
  keepers_.list_runs(heartbeat_);
  check_fitness();
  receiving_since_.reset();
  const std::int64_t beat = ++heartbeat_.beat;
  const bool last = heartbeat_.presence == Presence::leaving;
  link_.post_and_listen(
      heartbeat_path, encode(heartbeat_), last ? farewell_timeout : link_.heartbeat_timeout(),
      [this] { note_piece_of_answer(); },
      [this, beat](http::Reply reply) {
        if (beat == heartbeat_.beat) answered(std::move(reply));
      });
}

// Large starts on a slow line take longer to arrive than an executor may be silent.
void Agent::note_piece_of_answer() {
  const Tick now = read_clocks().steady;
  if (!receiving_since_) receiving_since_ = now;
  if (now - *receiving_since_ < sign_of_life_interval) return;
  receiving_since_ = now;
  link_.post(report_path,
             encode(Report{.group = options_.group, .id = options_.id, .receiving = true}),
             link_.heartbeat_timeout(), [](const http::Reply&) {});
}

void Agent::answered(http::Reply reply) {
  const bool accepted = reply.answered() && reply.response.status == 200;
  if (heartbeat_.presence == Presence::leaving) {
    if (accepted || ++farewells_ >= link_.url_count()) return end();
    return retry(describe_failure(reply));
  }
  if (!accepted) return turned_down(reply);

  Orders orders;
  try {
    // The body goes now, since passing large inputs on takes as much memory again.
    orders = decode_orders(std::exchange(reply.response.body, {}));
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
  if (read_clocks().steady >= next_watermark_save_) save_watermark();
  std::vector<Start> for_keeper;
  for (Start& start : orders.starts) {
    if (start.sequence <= seen.sequence) continue;
    seen.sequence = start.sequence;
    admit(std::move(start), for_keeper);
  }
  for (const Stop& stop : orders.stops) runner_.cancel(stop.run);
  keepers_.obey(orders.installation, std::move(for_keeper), orders.stops);
}

void Agent::admit(Start start, std::vector<Start>& for_keeper) {
  const auto refuse = [&](std::string reason) {
    outbox_.add(refusal_of(start, std::move(reason)));
  };
  if (runner_.is_running(start.run) || keepers_.is_running(start.run)) return;
  if (heartbeat_.presence != Presence::ready) return refuse("the executor is draining");
  const bool takes_slot = start.unreadable.empty() && runner_.takes_slot(start.task);
  if (takes_slot && !heartbeat_.profile.problem.empty()) return refuse(heartbeat_.profile.problem);
  if (!takes_slot || options_.keeper.empty()) return runner_.start(std::move(start));
  if (std::cmp_greater_equal(keepers_.running() + for_keeper.size(), options_.slots))
    return refuse("the executor has no free slot");
  for_keeper.push_back(std::move(start));
}

void Agent::change_installation(const std::string& installation) {
  if (outbox_.has_results() || keepers_.has_results() ||
      runner_.running() + keepers_.running() > 0) {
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
  if (options_.leave_tasks || is_handing_over()) parting_ = Parting::leave;
  if (runner_.running() > 0) log::error("{}", failure_);
  if (heartbeat_.presence == Presence::ready) begin_drain();
  leave_when_done();
}

void Agent::drain() {
  if (is_handing_over()) {
    // The tasks are being left already, so all that changes is that no agent follows.
    parting_ = Parting::leave;
    return;
  }
  if (heartbeat_.presence == Presence::leaving) return;
  heartbeat_.presence == Presence::draining ? stop_tasks() : begin_drain();
}

void Agent::hand_over() {
  if (heartbeat_.presence != Presence::ready) return;
  parting_ = Parting::hand_over;
  begin_drain();
}

void Agent::begin_drain() {
  heartbeat_.presence = Presence::draining;
  if (waits_for_keepers()) keepers_.drain();
  if (const auto running = runner_.running() + (waits_for_keepers() ? keepers_.running() : 0)) {
    log::info("draining: {} running, with {} to finish; a second signal stops them now", running,
              format_duration(options_.drain_timeout));
  }
  loop_.after(options_.drain_timeout, [this] { end_drain(); });
  leave_when_done();
  if (has_adopted_ && heartbeat_.presence == Presence::draining && failure_.empty())
    send_heartbeat();
}

void Agent::end_drain() {
  if (!options_.leave_tasks && waits_for_keepers()) return stop_tasks();
  runner_.stop_all(Outcome::failed, shutdown_message);
  if (parting_ == Parting::await) parting_ = Parting::leave;
  leave_when_done();
}

void Agent::stop_tasks() {
  if (parting_ == Parting::await) parting_ = Parting::stop;
  runner_.stop_all(Outcome::failed, shutdown_message);
  keepers_.stop_all(shutdown_message);
}

void Agent::leave_when_done() {
  if (heartbeat_.presence != Presence::draining || !has_adopted_ || runner_.running() > 0) return;
  if (waits_for_keepers() && keepers_.running() > 0) return;
  const bool has_results = outbox_.has_results() || (waits_for_keepers() && keepers_.has_results());
  if (!has_results || is_handing_over() || !failure_.empty()) return leave();
  const Tick now = read_clocks().steady;
  if (!stalled_since_) {
    stalled_since_ = now;
    loop_.after(delivery_patience + 10ms, [this] { leave_when_done(); });
  }
  if (now - *stalled_since_ >= delivery_patience) leave();
}

void Agent::leave() {
  heartbeat_.presence = Presence::leaving;
  heartbeat_.reloading = is_handing_over();
  save_watermark();
  reporter_.pause();
  outbox_.save();
  if (keepers_.running() > 0)
    log::info("leaving {} running for the next start to adopt", keepers_.running());
  if (!is_handing_over() &&
      (outbox_.has_results() || (waits_for_keepers() && keepers_.has_results()))) {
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
