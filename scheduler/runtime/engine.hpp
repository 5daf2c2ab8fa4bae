#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/error.hpp"
#include "scheduler/core/scheduler.hpp"
#include "scheduler/store/store.hpp"

namespace rota {

/// For the `subject` of Engine::submit().
std::size_t subject_of(std::string_view who, std::string_view what);

/// A caller's turn with the core.
class Turn {
 public:
  virtual Scheduler& core() = 0;
  /// Adds a change to the commit that holds this turn's decisions. See store::Write.
  virtual void write(std::function<void(store::Connection&)> work) = 0;

 protected:
  ~Turn() = default;
};

/// A part that acts on the core by itself, such as a transport. Called on the core's thread.
class Listener {
 public:
  virtual ~Listener() = default;
  /// This scheduler has taken the lead, with a newly loaded core.
  virtual void on_lead(Scheduler& /*core*/) {}
  /// The core is gone.
  virtual void on_follow() {}
  virtual void on_commit(Scheduler& /*core*/, const Batch& /*batch*/) {}
  /// After each round of calls, timers and commits, and at least every 250 ms while leading.
  virtual void on_round(Scheduler& /*core*/) {}
};

/// The refusal of a call that had no effect, and that a follower may therefore send again.
Error not_leading_error();

struct EngineStatus {
  static constexpr std::array<double, 10> commit_bounds_seconds{0.0005, 0.001, 0.0025, 0.005, 0.01,
                                                                0.025,  0.05,  0.25,   1,     5};
  bool leading = false;
  /// Why commits fail or new work has no room, or empty while all is well.
  std::string storage_failure;
  /// Not cumulative, and the last is for all that are slower still.
  std::array<std::int64_t, commit_bounds_seconds.size() + 1> commits{};
  double commit_seconds = 0;
};

/// Runs the core on one thread and its commits on another, and takes the lead whenever it can.
/// Every member may be called from any thread. Callbacks run on the core's thread, or on the
/// caller's when it is refused at once, so they must be quick and must not block.
class Engine {
 public:
  /// Runs once the turn's decisions are committed. May be empty.
  using Answer = std::function<void()>;
  using Refuse = std::function<void(const Error&)>;

  /// What is left of a full disk is kept for the calls that can do without more.
  enum class Needs : std::uint8_t { room, no_room };

  Engine(store::Store& store, Settings settings);
  ~Engine();

  /// Before start(). The listener must outlive stop().
  void add_listener(Listener& listener);
  /// Returns once it has tried for the lead, and has loaded the core if it got it.
  void start(std::string own_url);
  /// Commits what is decided, answers the callers and resigns. Later calls are refused.
  void stop();

  /// If this scheduler leads, it discards its core and loads a new one.
  void reload();

  /// Gives `decide` a turn. Then exactly one of its Answer and `refuse` runs. `refuse` gets what
  /// `decide` or one of its writes threw, or says that this scheduler does not lead, cannot
  /// commit or is overloaded.
  ///
  /// If `decide` throws anything but a refusal (an Error whose cause is not `internal`), the core
  /// is discarded with all that is uncommitted, and a new one is loaded. Calls from the same place
  /// in the code with the same `subject`, a hash of whom or what they concern, are then refused for
  /// a while.
  void submit(std::function<Answer(Turn&)> decide, Refuse refuse, std::size_t subject = 0,
              Needs needs = Needs::room);
  /// Like submit(), for a call that needs something from the backlog or writes many rows. `prepare`
  /// runs on the core's thread too, and may refuse. `decide` runs once Scheduler::look_up() agrees,
  /// which can be a few commits later, so what `prepare` has seen may have changed by then.
  void submit_with_lookup(std::function<Lookup(const Scheduler&)> prepare,
                          std::function<Answer(Turn&)> decide, Refuse refuse,
                          std::size_t subject = 0, Needs needs = Needs::room);
  /// Runs `visit` without waiting for a commit, even while commits fail. It is for reading, and
  /// for liveness and orders, which the core itself holds back until they are committed.
  void visit(std::function<void(Scheduler&)> visit, Refuse refuse, std::size_t subject = 0);

  /// visit() for worker threads: it blocks, and throws what `refuse` would get.
  void visit_and_wait(const std::function<void(Scheduler&)>& look);

  bool leading() const;
  EngineStatus status() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rota
