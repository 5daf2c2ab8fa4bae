#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <set>

#include "common/http/server.hpp"
#include "scheduler/runtime/services.hpp"
#include "scheduler/server/watermarks.hpp"

namespace rota {

/// The scheduler's side of Rota's own executor protocol. See common/protocol.hpp.
class ExecutorEndpoints : public Listener {
 public:
  /// Before the engine starts.
  explicit ExecutorEndpoints(Services& services);

  static bool handles(const http::Request& head);
  /// From any thread. Throws Error for a request that it cannot read.
  void handle(http::Request request, const http::Responder& responder);

 private:
  /// A heartbeat that waits for orders.
  struct Held {
    http::Responder responder;
    std::uint64_t serial = 0;
  };
  struct Expiry {
    Tick at;
    ExecutorKey key;
    std::uint64_t serial = 0;
  };
  using HeldMap = std::map<ExecutorKey, Held>;

  /// A report, and how many of its items have been committed or are about to be.
  struct Reporting {
    Report report;
    std::string token;
    http::Responder responder;
    std::size_t done = 0;
  };

  void read_message(const http::Request& request, std::string token,
                    const http::Responder& responder);
  void submit_report(const std::shared_ptr<Reporting>& reporting);
  void on_round(Scheduler& core) override;
  void on_follow() override;

  void take_heartbeat(Scheduler& core, const Heartbeat& heartbeat, const std::string& peer,
                      const http::Responder& responder);
  void hold(Scheduler& core, const ExecutorKey& key, const http::Responder& responder);
  HeldMap::iterator find_held(const ExecutorKey& key, std::uint64_t serial);
  void look_for_rollback(Scheduler& core, const Heartbeat& heartbeat) const;
  /// Takes the executor's orders, unless it must wait for them.
  Orders take_orders(Scheduler& core, const ExecutorKey& key);
  void answer_if_any(Scheduler& core, const ExecutorKey& key);
  void answer(const Scheduler& core, HeldMap::iterator held, Orders orders = {});
  /// On a worker.
  void send_with_inputs(const ExecutorKey& key, const http::Responder& responder, Orders orders,
                        const StoredInputs& inputs);
  void send(const Scheduler& core, const ExecutorKey& key, const http::Responder& responder,
            Orders orders);

  Services& services_;
  Engine& engine_;
  Workers& workers_;
  // The core's thread alone uses these.
  Watermarks watermarks_;
  HeldMap held_;
  /// By group, the size of the answers that workers have, and the executors that wait for those.
  struct Encoding {
    std::shared_ptr<std::atomic<std::size_t>> bytes = std::make_shared<std::atomic<std::size_t>>(0);
    std::set<ExecutorKey> waiting;
  };
  std::map<std::string, Encoding> encodings_;
  std::deque<Expiry> expiries_;
  std::uint64_t last_serial_ = 0;
  /// Reads large messages, by turns. No query can hold it up, since silence would cost runs.
  Workers readers_{1, 20'000, Workers::Urgency::usual};
};

}  // namespace rota
