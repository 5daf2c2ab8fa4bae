#pragma once

#include <memory>
#include <optional>
#include <unordered_map>

#include "scheduler/core/scheduler.hpp"
#include "scheduler/xxl_job/link.hpp"
#include "scheduler/xxl_job/refusals.hpp"

namespace rota::xxl_job {

/// How often an executor is probed. Three probes fit in Settings::offline_after.
Duration probe_interval(const Settings& settings);

/// Whether the address is on the group's fixed list.
bool lists(const Group& group, const std::string& address);

/// Stands in for one executor toward the core, on the core's thread: it heartbeats while the
/// executor answers probes, passes its orders on, and finds the runs that it has dropped.
class Peer {
 public:
  Peer(ExecutorKey key, std::shared_ptr<Link> link, const Settings& settings, Refusals& refusals,
       const Scheduler& core);

  const Link& link() const { return *link_; }
  const std::string& token() const { return token_; }
  /// Why it no longer belongs to its group, or empty while it does.
  Phrase expiry(const Group& group, Tick now) const;

  void on_registration(Scheduler& core, std::string token, bool newest_dialect, std::string ip);
  void on_news(Scheduler& core, const News& news);
  /// Its results may have been turned away, so it needs time to send them again.
  void await_resent_results(const Scheduler& core);

  /// Passes on the orders that there is room for. Returns whether more may be waiting.
  bool dispatch(Scheduler& core);
  void probe(const Scheduler& core);
  void take_out(Scheduler& core, const Phrase& cause);
  /// Sends nothing more, since another scheduler leads.
  void abandon() { link_->give_back("the scheduler lost the lead"); }

 private:
  /// What probing has shown about one of its runs.
  struct Watch {
    Tick ask_at;
    Tick not_lost_before;
    std::optional<Tick> idle_since;
  };

  void use_token(std::string token, std::optional<bool> newest_dialect = {});
  void heartbeat(Scheduler& core);
  void on_failed_probe(Scheduler& core, const News& news);
  void check_runs(Scheduler& core);
  void on_idle_answer(Scheduler& core, RunId run, bool idle);
  void report(Scheduler& core, Result result) const;

  ExecutorKey key_;
  std::shared_ptr<Link> link_;
  const Settings& settings_;
  Refusals& refusals_;
  std::string token_;
  std::string ip_;
  Tick registered_at_;
  Tick answered_at_;
  /// It is known from the group's list alone.
  bool listed_ = false;
  bool unreachable_ = false;
  std::unordered_map<RunId, Watch> watches_;
};

}  // namespace rota::xxl_job
