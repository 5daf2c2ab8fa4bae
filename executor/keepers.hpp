#pragma once

#include <functional>
#include <list>
#include <optional>
#include <unordered_map>

#include "executor/channel.hpp"
#include "executor/keeper_protocol.hpp"
#include "executor/outbox.hpp"

namespace rota::executor {

/// An agent's keepers: one for its own tasks, started with the first of them, and those that
/// earlier agents have left. See keeper.hpp. Only the loop's thread may use it.
class Keepers {
 public:
  /// `on_news` is called when there may be something to report, or a task less.
  /// `outbox` gets the refusals of the starts that no keeper could be given.
  Keepers(KeeperSettings settings, http::Loop& loop, Outbox& outbox, std::function<void()> on_news);

  /// Finds those of earlier agents, and calls `done` once they have said what they hold.
  void adopt(std::function<void()> done);
  /// Passes on the starts, and the stops of the runs that they hold.
  void obey(const std::string& installation, std::vector<Start> starts,
            const std::vector<Stop>& stops);
  /// From now on, running() falls even while results cannot be delivered.
  void drain();
  void stop_all(const std::string& message);

  /// Like Outbox's. After a report that was prepared, call confirm() or withdraw().
  bool prepare(Report& report);
  void confirm(Outbox::Size next);
  void withdraw(Outbox::Size next);

  /// Adds to its `holding` and `lasting`.
  void list_runs(Heartbeat& heartbeat) const;
  bool is_running(RunId run) const;
  std::size_t running() const;
  bool has_results() const;
  bool has_report() const;

 private:
  /// A run that a keeper has, until the scheduler has committed its result.
  struct Held {
    JobId job = 0;
    /// Zero for one that was adopted.
    std::int64_t sequence = 0;
    Tick since;
    bool ended = false;
  };
  struct Kept {
    std::filesystem::path folder;
    std::optional<Channel> channel;
    std::string installation;
    std::unordered_map<RunId, Held> runs;
    std::size_t running = 0;
    std::optional<Report> report;
    bool reporting = false;
    bool has_greeted = false;
    /// It has taken over the folder of one that had ended.
    bool is_heir = false;
  };

  /// Throws if it cannot.
  void launch(Kept& kept);
  void attach(Kept& kept, File socket);
  Kept& own_keeper();
  void hear(Kept& kept, char kind, std::string_view text);
  void take_hello(Kept& kept, const Heartbeat& hello);
  void take_report(Kept& kept, Report report);
  void pull(Kept& kept);
  void refuse_runs_of(Kept& kept, const std::string& reason);
  void succeed(Kept& kept);
  void tidy();

  KeeperSettings settings_;
  http::Loop& loop_;
  Outbox& outbox_;
  std::function<void()> on_news_;
  std::function<void()> on_adopted_;
  std::list<Kept> kept_;
  Kept* own_ = nullptr;
  Outbox::Size size_;
  bool draining_ = false;
};

}  // namespace rota::executor
