#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "common/http/loop.hpp"
#include "executor/data_folder.hpp"
#include "executor/keepers.hpp"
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
  /// Leaves as soon as it can, and leaves the keepers' tasks running.
  void hand_over();
  bool is_handing_over() const { return parting_ == Parting::hand_over; }

 private:
  /// The highest numbers seen from one installation.
  struct Seen {
    std::int64_t epoch = 0;
    std::int64_t sequence = 0;
    std::string watermark;
  };

  /// What becomes of the keepers' tasks when this incarnation leaves.
  enum class Parting : std::uint8_t {
    await,
    /// They have been told to stop, and are awaited however long that takes.
    stop,
    leave,
    /// They are left to an incarnation that follows at once.
    hand_over,
  };

  bool waits_for_keepers() const { return parting_ == Parting::await || parting_ == Parting::stop; }
  void send_heartbeat();
  void answered(http::Reply reply);
  void turned_down(const http::Reply& reply);
  void retry(const std::string& problem);
  void note_piece_of_answer();
  void check_fitness();
  void save_watermark();
  void obey(Orders orders);
  void admit(Start start, std::vector<Start>& for_keeper);
  void change_installation(const std::string& installation);
  void fail(std::string reason);
  void on_news();
  void begin_drain();
  void end_drain();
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
  std::filesystem::path cgroup_;
  Keepers keepers_;
  Reporter reporter_;
  Runner runner_;

  Heartbeat heartbeat_;
  /// Kept for each, so that URLs that lead to two installations cannot make a start repeat.
  std::map<std::string, Seen> seen_;
  /// When the answer to the open heartbeat began to arrive, or the scheduler was last told of that.
  std::optional<Tick> receiving_since_;
  Tick next_fitness_check_;
  std::string saved_watermark_;
  Tick next_watermark_save_;
  bool has_adopted_ = false;
  Parting parting_ = Parting::await;
  bool ever_accepted_ = false;
  std::optional<Tick> conflict_since_;
  /// Once draining: since when results have been waiting with nothing acknowledged.
  std::optional<Tick> stalled_since_;
  std::size_t farewells_ = 0;
  std::string failure_;
};

}  // namespace rota::executor
