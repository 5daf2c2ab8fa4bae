#include "executor/runner.hpp"

#include <fmt/core.h>

#include "common/error.hpp"
#include "executor/http_task.hpp"
#include "executor/settings.hpp"

namespace rota::executor {
namespace {

/// How often timeouts are checked and live logs sent, while anything is running.
constexpr Duration check_interval = 50ms;

}  // namespace

Runner::Runner(const Parts& parts, std::function<void()> on_news)
    : parts_(parts),
      on_news_(std::move(on_news)),
      processes_(parts.options, parts.folder, parts.cgroup) {}

ExecutorProfile Runner::profile() const {
  const Options& options = parts_.options;
  ExecutorProfile profile{.slots = options.slots,
                          .inline_slots = options.handler_slots,
                          .weight = options.weight,
                          .version = ROTA_VERSION};
  for (const auto& [name, value] : options.labels) set_value(profile.labels, name, value);
  if (!options.only_handlers) profile.tasks = {TaskKind::command, TaskKind::script, TaskKind::http};
  for (const auto& [name, handler] : parts_.handlers) {
    const bool is_command = handler.kind == NamedHandler::Kind::command;
    (is_command ? profile.handlers : profile.inline_handlers).push_back(name);
  }
  profile.abilities.insert(profile.abilities.end(),
                           {Ability::memory_limit, Ability::process_limit, Ability::log_encoding,
                            Ability::http_options, Ability::for_each});
  if (!parts_.cgroup.empty()) profile.abilities.push_back(Ability::cpu_limit);
  std::vector<std::string>& users = profile.users.emplace(options.users);
  const std::optional<Account> own = offers_own_user(options) ? own_account() : std::nullopt;
  if (own && std::ranges::count(users, own->name) == 0) users.push_back(own->name);
  return profile;
}

bool Runner::takes_slot(const Task& task) const {
  const auto* named = std::get_if<HandlerTask>(&task);
  if (named == nullptr) return !parts_.options.only_handlers;
  const auto found = parts_.handlers.find(named->name);
  return found != parts_.handlers.end() && found->second.kind == NamedHandler::Kind::command;
}

void Runner::start(Start start) {
  const Options& options = parts_.options;
  if (!start.unreadable.empty()) {
    return refuse(start, "the executor cannot read the start, and may be too old for it: " +
                             start.unreadable);
  }

  try {
    if (!start.log_encoding.empty()) const Decoder usable(start.log_encoding);
  } catch (const Error& error) {
    return refuse(start, error.what());
  }

  const NamedHandler* handler = nullptr;
  if (const auto* named = std::get_if<HandlerTask>(&start.task)) {
    const auto found = parts_.handlers.find(named->name);
    if (found == parts_.handlers.end()) {
      return refuse(start, fmt::format("the executor has no handler \"{}\"", named->name));
    }
    handler = &found->second;
  } else if (options.only_handlers) {
    return refuse(start, "the executor runs only its named handlers");
  }

  Execution::Work work = work_for(start.task, handler);
  if (handler != nullptr && handler->kind == NamedHandler::Kind::on_network_thread) {
    return run_inline(std::move(start), work);
  }
  const bool in_process = handler != nullptr && handler->kind != NamedHandler::Kind::command;
  int& used = in_process ? handler_slots_used_ : slots_used_;
  if (used >= (in_process ? options.handler_slots : options.slots)) {
    return refuse(start, "the executor has no free slot");
  }
  run_on_thread(std::move(start), std::move(work), used);
}

Execution::Work Runner::work_for(const Task& task, const NamedHandler* handler) const {
  return match(
      task,
      [this](const CommandTask&) -> Execution::Work {
        return [this](Execution& run) { processes_.run_command(run, text_of(run.start.task)); };
      },
      [this](const ScriptTask&) -> Execution::Work {
        return [this](Execution& run) { processes_.run_script(run); };
      },
      [this](const HttpTask&) -> Execution::Work {
        return [this](Execution& run) { run_http_task(run, parts_.options); };
      },
      [this, handler](const HandlerTask&) -> Execution::Work {
        if (handler->kind == NamedHandler::Kind::command) {
          return [this, handler](Execution& run) { processes_.run_command(run, handler->command); };
        }
        return [handler](Execution& run) {
          Context context(run);
          handler->function(context);
        };
      });
}

void Runner::refuse(const Start& start, std::string reason) {
  parts_.outbox.add(refusal_of(start, std::move(reason)));
}

void Runner::run_inline(Start start, const Execution::Work& work) {
  Execution run(std::move(start), parts_.spool, false);
  Result result = run.perform(work);
  if (!run.log->delivered()) parts_.outbox.watch(result.run, run.log);
  parts_.outbox.add(std::move(result), run.take_large_output());
}

void Runner::run_on_thread(Start start, Execution::Work work, int& slots_used) {
  const Tick deadline = start.timeout > 0ms ? read_clocks().steady + start.timeout : Tick::max();
  const auto run = std::make_shared<Execution>(std::move(start), parts_.spool, true);
  const auto place = active_.insert(active_.end(), {run, &slots_used, deadline});
  const bool taken = threads_.submit([this, place, run, work = std::move(work)] {
    parts_.loop.post(
        [this, place, result = run->perform(work)]() mutable { finish(place, std::move(result)); });
  });
  if (!taken) {
    active_.erase(place);
    return refuse(run->start, "the executor cannot start another thread");
  }
  ++slots_used;
  by_id_.emplace(run->start.run, place);
  parts_.outbox.watch(run->start.run, run->log);
  schedule_check();
}

void Runner::finish(Place place, Result result) {
  --*place->slots_used;
  if (place->owned) {
    by_id_.erase(result.run);
    parts_.outbox.add(std::move(result), place->run->take_large_output());
  }
  active_.erase(place);
  on_news_();
}

void Runner::schedule_check() {
  if (active_.empty() || std::exchange(check_scheduled_, true)) return;
  parts_.loop.after(check_interval, [this] {
    check_scheduled_ = false;
    schedule_check();
    const Tick now = read_clocks().steady;
    for (Active& active : active_) {
      if (now < active.deadline) continue;
      active.deadline = Tick::max();
      active.run->stop(Outcome::timed_out,
                       "timed out after " + format_duration(active.run->start.timeout));
    }
    on_news_();
  });
}

void Runner::cancel(RunId run) {
  const auto found = by_id_.find(run);
  if (found != by_id_.end()) found->second->run->stop(Outcome::cancelled, "cancelled");
}

void Runner::stop_all(Outcome outcome, const std::string& message) {
  for (const Active& active : active_) active.run->stop(outcome, message);
}

void Runner::disown_all() {
  for (Active& active : active_) active.owned = false;
  by_id_.clear();
}

void Runner::list_runs(Heartbeat& heartbeat, Duration min_age) const {
  heartbeat.holding.clear();
  heartbeat.lasting.clear();
  const Tick lasting_since = read_clocks().steady - min_age;
  for (const auto& [run, place] : by_id_) {
    heartbeat.holding.push_back(run);
    if (place->since <= lasting_since) heartbeat.lasting.push_back({run, place->run->start.job});
  }
}

}  // namespace rota::executor
