#include "executor/keeper.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <sstream>

#include "common/log.hpp"
#include "executor/channel.hpp"
#include "executor/keeper_protocol.hpp"
#include "executor/runner.hpp"

namespace rota::executor {
namespace {

/// Results that have waited this long go to the disk.
constexpr Duration save_interval = 250ms;

NamedHandlers handlers_of(const KeeperSettings& settings) {
  NamedHandlers handlers;
  for (const auto& [name, command] : settings.commands)
    handlers[name] = {NamedHandler::Kind::command, nullptr, command};
  return handlers;
}

/// Whoever reads the agent's output would otherwise wait for the keeper too.
void let_go_of_output() {
  const File nowhere("/dev/null", O_WRONLY);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(nowhere.descriptor(), stream);
}

class Keeper {
 public:
  Keeper(const KeeperSettings& settings, http::Loop& loop, const Wakeup& end)
      : options_(settings.options),
        handlers_(handlers_of(settings)),
        loop_(loop),
        end_(end),
        folder_(options_.data, options_.kill_timeout),
        spool_{.folder = folder_.outbox(), .max_disk_bytes = options_.max_spool_bytes},
        outbox_(spool_),
        doorway_(loop, options_.data),
        runner_({options_, handlers_, loop, folder_, spool_, outbox_, settings.cgroup},
                [this] { on_news(); }) {}

  void meet(File socket) {
    ++meetings_;
    agent_.emplace(
        loop_, std::move(socket), [this](char kind, std::string_view text) { obey(kind, text); },
        [this] { part(); });
    Heartbeat hello{.group = options_.group,
                    .id = options_.id,
                    .incarnation = folder_.incarnation(),
                    .installation = outbox_.installation()};
    runner_.list_runs(hello, 0ms);
    outbox_.list_results(hello.holding);
    agent_->send(hello_message, encode(hello));
  }

 private:
  void obey(char kind, std::string_view text) {
    if (kind == orders_message) take(decode_orders(text));
    if (kind == confirm_message) outbox_.confirm();
    if (kind == drain_message) awaits_idle_ = true;
    if (kind == stop_message) runner_.stop_all(Outcome::failed, std::string(text));
    if (kind == pull_message) {
      std::istringstream(std::string(text)) >> wanted_.emplace().bytes >> wanted_->log_bytes;
      ++pulls_;
    }
    // A trickle of log waits for the runner's next news, since each report costs a commit.
    if (kind != confirm_message && (outbox_.has_results() || was_large_ || awaits_idle_)) on_news();
  }

  void take(Orders orders) {
    if (orders.installation != outbox_.installation()) {
      runner_.disown_all();
      outbox_.start_over(orders.installation);
    }
    for (Start& start : orders.starts) {
      if (!runner_.is_running(start.run)) runner_.start(std::move(start));
    }
    for (const Stop& stop : orders.stops) runner_.cancel(stop.run);
  }

  void on_news() {
    Report report{.group = options_.group, .id = options_.id};
    if (wanted_ && outbox_.prepare(report, *wanted_)) {
      const std::string text = encode(report);
      was_large_ = text.size() >= wanted_->log_bytes / 16;
      wanted_.reset();
      agent_->send(report_message, text);
    }
    if (runner_.running() == 0 && std::exchange(awaits_idle_, false)) agent_->send(idle_message);
    if (agent_) return save_if_stalled();
    const bool is_saved = outbox_.save();
    if (runner_.running() > 0) return;
    // What the disk does not take stays here, for as long as an agent could find it.
    if (is_saved || ::access(options_.data.c_str(), F_OK) != 0) return end();
    loop_.after(save_interval, [this, meetings = meetings_] {
      if (meetings == meetings_) on_news();
    });
  }

  void save_if_stalled() {
    if (!outbox_.has_results() || std::exchange(save_planned_, true)) return;
    loop_.after(save_interval, [this, pulls = pulls_] {
      save_planned_ = false;
      pulls == pulls_ ? void(outbox_.save()) : save_if_stalled();
    });
  }

  void part() {
    agent_.reset();
    wanted_.reset();
    awaits_idle_ = false;
    let_go_of_output();
    doorway_.await([this](File socket) {
      if (!ended_) meet(std::move(socket));
    });
    on_news();
  }

  void end() {
    if (std::exchange(ended_, true)) return;
    std::error_code ignored;
    if (!outbox_.has_results()) std::filesystem::remove_all(options_.data, ignored);
    end_.signal();
  }

  const Options& options_;
  const NamedHandlers handlers_;
  http::Loop& loop_;
  const Wakeup& end_;
  DataFolder folder_;
  Spool spool_;
  Outbox outbox_;
  Doorway doorway_;
  Runner runner_;

  std::optional<Channel> agent_;
  /// Set while the agent waits for a report.
  std::optional<Outbox::Size> wanted_;
  std::uint64_t meetings_ = 0;
  std::uint64_t pulls_ = 0;
  bool was_large_ = true;
  bool awaits_idle_ = false;
  bool save_planned_ = false;
  bool ended_ = false;
};

}  // namespace

int run_keeper() try {
  // The agent waits for this process, and then has no child to collect.
  if (const pid_t child = ::fork(); child != 0) ::_exit(child < 0 ? 1 : 0);
  ::setsid();
  ::prctl(PR_SET_NAME, "rota-keeper");
  ::prctl(PR_SET_DUMPABLE, 0);  // Keeps each task's secrets from the others.
  for (const int number : {SIGHUP, SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);
  File socket(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  ::dup2(File("/dev/null", O_RDONLY).descriptor(), STDIN_FILENO);
  const KeeperSettings settings = decode_settings(Channel::receive(socket));

  const Wakeup end;
  http::Loop loop;
  Keeper keeper(settings, loop, end);
  loop.post([&] { keeper.meet(std::move(socket)); });
  end.wait();
  loop.stop();
  return 0;
} catch (const std::exception& error) {
  log::error("a keeper cannot start: {}", error.what());
  return 1;
}

}  // namespace rota::executor
