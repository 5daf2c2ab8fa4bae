#include "executor/keepers.hpp"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "common/log.hpp"
#include "executor/process_task.hpp"
#include "executor/runner.hpp"

namespace rota::executor {
namespace {

/// A keeper that has been stopped, say, must not keep the executor out of its group.
constexpr Duration adoption_patience = 10s;

/// Returns the agent's end of the new keeper's channel.
File spawn_keeper(const Options& options) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw_errno("cannot start a keeper");
  File own(ends[0]);
  const File other(ends[1]);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, other.descriptor(), STDIN_FILENO);
  ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t signals;
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  ::sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  TextMap variables = inheritable_variables(options.token);
  std::vector<char*> environment;
  for (auto& [name, variable] : variables) environment.push_back(variable.data());
  environment.push_back(nullptr);
  std::string name = "rota-keeper";
  std::string argument(keeper_argument);
  const std::array<char*, 3> arguments{name.data(), argument.data(), nullptr};
  pid_t pid = 0;
  const int failure = ::posix_spawn(&pid, options.keeper.c_str(), &actions, &attributes,
                                    arguments.data(), environment.data());
  ::posix_spawn_file_actions_destroy(&actions);
  ::posix_spawnattr_destroy(&attributes);
  if (failure != 0)
    throw std::system_error(failure, std::generic_category(), "cannot start a keeper");
  while (::waitpid(pid, nullptr, 0) < 0 && errno == EINTR) {
  }
  return own;
}

}  // namespace

Keepers::Keepers(KeeperSettings settings, http::Loop& loop, Outbox& outbox,
                 std::function<void()> on_news)
    : settings_(std::move(settings)), loop_(loop), outbox_(outbox), on_news_(std::move(on_news)) {
  settings_.options.data = std::filesystem::absolute(settings_.options.data) / "keepers";
}

void Keepers::adopt(std::function<void()> done) {
  on_adopted_ = std::move(done);
  if (settings_.options.keeper.empty()) return tidy();
  std::error_code failure;
  for (const auto& entry : std::filesystem::directory_iterator(settings_.options.data, failure)) {
    Kept& kept = kept_.emplace_back();
    kept.folder = entry.path();
    File socket = Doorway::enter(kept.folder);
    socket ? attach(kept, std::move(socket)) : succeed(kept);
  }
  loop_.after(adoption_patience, [this] {
    if (!on_adopted_) return;
    log::warning("a keeper of earlier tasks does not answer, so its runs may be taken as lost");
    std::exchange(on_adopted_, {})();
  });
  tidy();
}

void Keepers::launch(Kept& kept) {
  attach(kept, spawn_keeper(settings_.options));
  KeeperSettings settings = settings_;
  settings.options.data = kept.folder;
  kept.channel->send(settings_message, encode_settings(settings));
}

void Keepers::attach(Kept& kept, File socket) {
  kept.channel.emplace(
      loop_, std::move(socket),
      [this, &kept](char kind, std::string_view text) { hear(kept, kind, text); },
      [this, &kept] {
        // A keeper greets before it reads any start.
        if (own_ == &kept && !kept.has_greeted)
          refuse_runs_of(kept, "the executor cannot start a keeper for tasks; see its log");
        if (own_ == &kept) own_ = nullptr;
        succeed(kept);
        tidy();
        on_news_();
      });
}

void Keepers::refuse_runs_of(Kept& kept, const std::string& reason) {
  for (const auto& [run, held] : std::exchange(kept.runs, {}))
    outbox_.add(refusal_of({.sequence = held.sequence, .run = run}, reason));
  kept.running = 0;
}

/// A keeper has ended. Another takes its folder, to end what it left running and to give up what it
/// had saved. Until that one has spoken, its runs count as held.
void Keepers::succeed(Kept& kept) {
  kept.channel.reset();
  kept.report.reset();
  kept.reporting = kept.has_greeted = false;
  std::error_code failure;
  if (std::exchange(kept.is_heir, true) || !std::filesystem::exists(kept.folder, failure)) return;
  try {
    launch(kept);
  } catch (const std::exception& error) {
    log::error("{}", error.what());
  }
}

/// Lets go of the keepers that have gone, and of earlier agents' that hold nothing more.
void Keepers::tidy() {
  kept_.remove_if([this](const Kept& kept) {
    return &kept != own_ && (!kept.channel || (kept.has_greeted && kept.runs.empty()));
  });
  if (on_adopted_ && std::ranges::all_of(kept_, &Kept::has_greeted))
    std::exchange(on_adopted_, {})();
}

Keepers::Kept& Keepers::own_keeper() {
  // One whose folder has been removed could keep no log, and could not be adopted.
  if (own_ != nullptr && (!own_->has_greeted || Doorway::is_in(own_->folder))) return *own_;
  Kept& kept = kept_.emplace_back();
  kept.folder = settings_.options.data / kernel_id("uuid");
  launch(kept);
  return *(own_ = &kept);
}

void Keepers::hear(Kept& kept, char kind, std::string_view text) {
  if (kind == hello_message) take_hello(kept, decode_heartbeat(text));
  if (kind == report_message) take_report(kept, decode_report(text));
  if (kind == idle_message) {
    for (auto& [run, held] : kept.runs) held.ended = true;
    kept.running = 0;
  }
  tidy();
  on_news_();
}

void Keepers::take_hello(Kept& kept, const Heartbeat& hello) {
  kept.has_greeted = true;
  // The agent's own was given its first starts before it spoke.
  if (&kept != own_) {
    kept.installation = hello.installation;
    kept.runs.clear();
    for (const RunId run : hello.holding) kept.runs[run].ended = true;
    for (const auto& [run, job] : hello.lasting) kept.runs[run] = {.job = job};
    kept.running = hello.lasting.size();
    if (kept.running > 0) log::info("adopted {} running task(s)", kept.running);
  }
  if (draining_) kept.channel->send(drain_message);
  pull(kept);
}

void Keepers::take_report(Kept& kept, Report report) {
  // It crossed the news of another installation.
  if (report.installation != kept.installation) return pull(kept);
  for (const Result& result : report.results) {
    const auto held = kept.runs.find(result.run);
    if (held == kept.runs.end() || held->second.ended || held->second.sequence > result.sequence)
      continue;
    held->second.ended = true;
    --kept.running;
  }
  kept.report = std::move(report);
}

void Keepers::pull(Kept& kept) {
  kept.report.reset();
  kept.reporting = false;
  kept.channel->send(pull_message, fmt::format("{} {}", size_.bytes, size_.log_bytes));
}

void Keepers::obey(const std::string& installation, std::vector<Start> starts,
                   const std::vector<Stop>& stops) {
  try {
    if (!starts.empty()) own_keeper();
  } catch (const std::exception& error) {
    for (const Start& start : std::exchange(starts, {}))
      outbox_.add(refusal_of(start, error.what()));
  }
  for (Kept& kept : kept_) {
    if (!kept.channel || (&kept != own_ && !kept.has_greeted)) continue;
    const bool is_another = std::exchange(kept.installation, installation) != installation;
    if (is_another) {
      kept.runs.clear();
      kept.running = 0;
    }
    Orders orders{.installation = installation};
    if (&kept == own_) orders.starts = std::exchange(starts, {});
    for (const Start& start : orders.starts) {
      kept.runs[start.run] = {start.job, start.sequence, read_clocks().steady};
      ++kept.running;
    }
    std::ranges::copy_if(stops, std::back_inserter(orders.stops),
                         [&](const Stop& stop) { return kept.runs.contains(stop.run); });
    if (is_another || !orders.starts.empty() || !orders.stops.empty())
      kept.channel->send(orders_message, encode(orders));
    if (is_another && kept.report) pull(kept);
  }
  tidy();
}

void Keepers::drain() {
  draining_ = true;
  for (Kept& kept : kept_) {
    if (kept.has_greeted) kept.channel->send(drain_message);
  }
}

void Keepers::stop_all(const std::string& message) {
  for (Kept& kept : kept_) {
    if (kept.channel) kept.channel->send(stop_message, message);
  }
}

bool Keepers::prepare(Report& report) {
  const auto append = [](auto& list, const auto& more) {
    list.insert(list.end(), more.begin(), more.end());
  };
  bool any = false;
  for (Kept& kept : kept_) {
    if (!kept.report || kept.report->installation != report.installation) continue;
    append(report.logs, kept.report->logs);
    append(report.outputs, kept.report->outputs);
    append(report.progress, kept.report->progress);
    append(report.results, kept.report->results);
    any = kept.reporting = true;
  }
  return any;
}

void Keepers::confirm(Outbox::Size next) {
  size_ = next;
  for (Kept& kept : kept_) {
    if (!kept.reporting) continue;
    for (const Result& result : kept.report->results) {
      // After a refusal the run may have come back already.
      const auto held = kept.runs.find(result.run);
      if (held != kept.runs.end() && held->second.ended &&
          (held->second.sequence <= result.sequence || result.sequence == 0)) {
        kept.runs.erase(held);
      }
    }
    kept.channel->send(confirm_message);
    pull(kept);
  }
  tidy();
}

void Keepers::withdraw(Outbox::Size next) {
  size_ = next;
  for (Kept& kept : kept_) {
    if (kept.reporting) pull(kept);
  }
}

void Keepers::list_runs(Heartbeat& heartbeat) const {
  const Tick lasting_since = read_clocks().steady - lasting_age;
  for (const Kept& kept : kept_) {
    if (kept.installation != heartbeat.installation) continue;
    for (const auto& [run, held] : kept.runs) {
      heartbeat.holding.push_back(run);
      if (!held.ended && held.since <= lasting_since) heartbeat.lasting.push_back({run, held.job});
    }
  }
}

bool Keepers::is_running(RunId run) const {
  return std::ranges::any_of(kept_, [run](const Kept& kept) {
    const auto held = kept.runs.find(run);
    return held != kept.runs.end() && !held->second.ended;
  });
}

std::size_t Keepers::running() const {
  std::size_t count = 0;
  for (const Kept& kept : kept_) count += kept.running;
  return count;
}

bool Keepers::has_report() const {
  return std::ranges::any_of(kept_, [](const Kept& kept) { return kept.report.has_value(); });
}

bool Keepers::has_results() const {
  return std::ranges::any_of(kept_,
                             [](const Kept& kept) { return kept.runs.size() > kept.running; });
}

}  // namespace rota::executor
