#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "common/http/loop.hpp"
#include "executor/data_folder.hpp"
#include "executor/link.hpp"
#include "executor/outbox.hpp"
#include "executor/reporter.hpp"
#include "executor/runner.hpp"

namespace rota::executor {

/// One incarnation of an executor, from its first heartbeat to its last. It may be made and
/// destroyed on any thread while the loop is not running it, and used only on the loop's.
class Agent {
 public:
  /// `on_end` is called once, with the reason if that was not drain().
  Agent(const Options& options, const NamedHandlers& handlers, http::Loop& loop,
        std::function<void(std::string failure)> on_end);

  void start();
  /// The second call stops the running tasks at once.
  void drain();

 private:
  /// The highest numbers seen from one installation.
  struct Seen {
    std::int64_t epoch = 0;
    std::int64_t sequence = 0;
    std::string watermark;
  };

  void send_heartbeat();
  void answered(const http::Reply& reply);
  void turned_down(const http::Reply& reply);
  void retry(const std::string& problem);
  void obey(Orders orders);
  void change_installation(const std::string& installation);
  void fail(std::string reason);
  void stop_tasks();
  void leave_when_done();
  void leave();
  void end();

  const Options& options_;
  http::Loop& loop_;
  std::function<void(std::string)> on_end_;
  Link link_;
  DataFolder folder_;
  Spool spool_;
  Outbox outbox_;
  Reporter reporter_;
  Runner runner_;

  Heartbeat heartbeat_;
  /// Kept for each, so that URLs that lead to two installations cannot make a start repeat.
  std::map<std::string, Seen> seen_;
  bool ever_accepted_ = false;
  std::optional<Tick> conflict_since_;
  /// Once draining: since when results have been waiting with nothing acknowledged.
  std::optional<Tick> stalled_since_;
  std::size_t farewells_ = 0;
  std::string failure_;
};

}  // namespace rota::executor
