#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "scheduler/runtime/services.hpp"
#include "scheduler/xxl_job/peer.hpp"

namespace rota::xxl_job {

/// The body and credentials of `/api/registry` or `/api/registryRemove`.
struct Registration {
  ExecutorKey key;
  std::string token;
  /// Only executors of the newest dialect name their app in a header.
  bool named_app = false;
  std::string ip;
};

/// Every XXL-JOB executor that is registered or listed. It lives on the core's thread.
class Fleet final : public Listener {
 public:
  Fleet(Services& services, Refusals& refusals);

  /// These three throw Error.
  void add(Scheduler& core, const Registration& registration);
  void remove(Scheduler& core, const Registration& registration);
  /// Returns false if some of the results are for runs that the token does not reach.
  bool take_results(Scheduler& core, std::string_view token, std::vector<Result> results);

  /// From any thread: a callback could not be committed, so its executor will send it again.
  void note_refused_callback() { callback_refused_ = true; }
  /// The token to call an executor with.
  std::string token_for(const Scheduler& core, const ExecutorKey& key) const;

  /// Takes no more orders. Returns whether every start that was taken has been sent, and with
  /// `give_up`, hands the rest back to the core.
  bool wind_down(Scheduler& core, bool give_up);

  void on_lead(Scheduler& core) override;
  void on_follow() override;
  void on_commit(Scheduler& core, const Batch& batch) override;
  void on_round(Scheduler& core) override;

 private:
  struct Letter {
    ExecutorKey from;
    /// Tells the present link from an earlier one to the same address.
    std::shared_ptr<Link> link;
    News news;
  };

  Peer& peer_for(Scheduler& core, const ExecutorKey& key);
  void adopt(Scheduler& core, const ExecutorKey& key);
  void adopt_listed(Scheduler& core, const Group& group);
  void probe_all(Scheduler& core);
  void post(Letter letter);
  void read_letters(Scheduler& core);

  Services& services_;
  Refusals& refusals_;
  std::map<ExecutorKey, Peer> peers_;
  /// Executors with orders that there has been no room for.
  std::set<ExecutorKey> backlog_;
  Tick next_probe_;
  bool winding_down_ = false;
  std::atomic<bool> callback_refused_ = false;

  std::mutex mutex_;
  std::vector<Letter> letters_;
};

}  // namespace rota::xxl_job
