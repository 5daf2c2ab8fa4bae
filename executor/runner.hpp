#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>

#include "common/http/loop.hpp"
#include "common/protocol.hpp"
#include "executor/execution.hpp"
#include "executor/outbox.hpp"
#include "executor/process_task.hpp"
#include "executor/thread_pool.hpp"

namespace rota::executor {

/// What a handler's name stands for.
struct NamedHandler {
  enum class Kind : std::uint8_t { on_network_thread, on_own_thread, command };

  Kind kind;
  Handler function;
  std::string command;
};
using NamedHandlers = std::map<std::string, NamedHandler, std::less<>>;

/// A run that has gone on for this long is named in a heartbeat's `lasting`.
inline constexpr Duration lasting_age = 1s;

/// Takes or refuses starts, keeps them within the slots and their timeouts, and puts their results
/// in the outbox. Only the loop's thread may use it.
class Runner {
 public:
  struct Parts {
    const Options& options;
    const NamedHandlers& handlers;
    http::Loop& loop;
    DataFolder& folder;
    Spool& spool;
    Outbox& outbox;
    /// From claim_cgroup().
    std::filesystem::path cgroup;
  };

  /// `on_news` is called when the outbox may have something new, other than from start().
  Runner(const Parts& parts, std::function<void()> on_news);

  ExecutorProfile profile() const;
  /// Whether it is a process or an HTTP call that this executor offers.
  bool takes_slot(const Task& task) const;
  /// The run must not be running here.
  void start(Start start);
  void cancel(RunId run);
  void stop_all(Outcome outcome, const std::string& message);
  /// Lets the runs go on, but forgets their ids and drops their results.
  void disown_all();

  /// Sets its `holding` and `lasting`.
  void list_runs(Heartbeat& heartbeat, Duration min_age = lasting_age) const;
  bool is_running(RunId run) const { return by_id_.contains(run); }
  std::size_t running() const { return active_.size(); }

 private:
  struct Active {
    std::shared_ptr<Execution> run;
    int* slots_used;
    Tick deadline;
    Tick since = read_clocks().steady;
    bool owned = true;
  };
  using Place = std::list<Active>::iterator;

  Execution::Work work_for(const Task& task, const NamedHandler* handler) const;
  void refuse(const Start& start, std::string reason);
  void run_inline(Start start, const Execution::Work& work);
  void run_on_thread(Start start, Execution::Work work, int& slots_used);
  void finish(Place place, Result result);
  void schedule_check();

  Parts parts_;
  std::function<void()> on_news_;
  ProcessTasks processes_;
  std::list<Active> active_;
  std::unordered_map<RunId, Place> by_id_;
  int slots_used_ = 0;
  int handler_slots_used_ = 0;
  bool check_scheduled_ = false;
  ThreadPool threads_;  // Last, so that its threads end before what they use.
};

}  // namespace rota::executor
