#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "scheduler/xxl_job/messages.hpp"

namespace rota::xxl_job {

/// One call to an executor about one run.
struct Errand {
  enum class Kind : std::uint8_t { start, kill, ask_if_idle };

  Kind kind = Kind::start;
  /// Only `run` and `job` are set unless it is a start.
  Start start;
  std::int64_t glue_version = 0;
  bool tried_other_path = false;
  int busy_refusals = 0;
};

/// Something that a link has found out.
struct News {
  enum class Kind : std::uint8_t {
    alive,
    /// It did not answer a probe in time.
    silent,
    /// It cannot be reached, or refused a probe.
    down,
    /// A start certainly never began: `result` says why.
    never_began,
    /// Whether the run's job is running or queued there.
    idle,
    busy,
    /// It can take more starts.
    has_room,
  };

  Kind kind = Kind::alive;
  RunId run = 0;
  std::string message;
  std::optional<Result> result;
};

/// The calls to one executor: a bounded number at once, and one at a time for each job, since a
/// kill that crossed a start would hit the wrong run. Public members may be called from any thread.
class Link : public std::enable_shared_from_this<Link> {
 public:
  /// Runs on the loop.
  using Tell = std::function<void(Link&, News)>;

  /// Throws Error if the address is not a usable URL.
  Link(http::Loop& loop, const std::string& address, const std::string& ca_file, Tell tell);

  /// `newest_dialect` is a guess at which start path to try first.
  void configure(Credentials credentials, std::optional<bool> newest_dialect);
  void send(std::vector<Errand> errands);
  /// Calls `/beat`, unless the last such call is still open.
  void probe();
  /// Gives back the starts that have not been sent.
  void give_back(std::string why);
  /// How many more starts it takes now.
  std::size_t room() const { return window - open_starts_; }
  bool has_open_starts() const { return open_starts_ > 0; }

 private:
  static constexpr std::size_t max_calls = 32;
  /// Starts that may be waiting or in flight. More than `max_calls`, so that the connections stay
  /// busy while the core's thread does other work.
  static constexpr std::size_t window = 256;

  void enqueue(Errand errand);
  void pump();
  void call(const std::shared_ptr<Errand>& errand);
  void on_reply(const std::shared_ptr<Errand>& errand, bool sent_to_trigger, Verdict verdict);
  bool try_again(const std::shared_ptr<Errand>& errand, bool sent_to_trigger,
                 const Verdict& verdict);
  void conclude(const Errand& errand, Verdict verdict);
  void drop_waiting(const std::string& why);
  void tell_never_began(const Start& start, Outcome outcome, std::string message);
  void settle_start();

  http::Loop& loop_;
  http::Client client_;
  Tell tell_;
  std::atomic<std::size_t> open_starts_ = 0;

  // The loop's thread owns the rest.
  Credentials credentials_;
  std::deque<Errand> waiting_;
  /// The job of each call in flight.
  std::vector<JobId> calling_;
  /// Whether starts go to `/trigger` instead of `/run`, once a reply has shown it.
  std::optional<bool> uses_trigger_;
  bool guess_trigger_ = false;
  bool probing_ = false;
};

}  // namespace rota::xxl_job
