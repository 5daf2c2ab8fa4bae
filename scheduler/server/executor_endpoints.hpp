#pragma once

#include <cstdint>
#include <deque>
#include <map>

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
  void handle(const http::Request& request, const http::Responder& responder);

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

  void on_round(Scheduler& core) override;
  void on_follow() override;

  void take_heartbeat(Scheduler& core, const Heartbeat& heartbeat, const std::string& peer,
                      const http::Responder& responder);
  void hold(Scheduler& core, const ExecutorKey& key, const http::Responder& responder);
  HeldMap::iterator find_held(const ExecutorKey& key, std::uint64_t serial);
  void look_for_rollback(Scheduler& core, const Heartbeat& heartbeat) const;
  void answer(const Scheduler& core, HeldMap::iterator held, Orders orders = {});
  void send(const Scheduler& core, const std::string& group, const http::Responder& responder,
            Orders orders);

  Engine& engine_;
  Workers& workers_;
  // The core's thread alone uses these.
  Watermarks watermarks_;
  HeldMap held_;
  std::deque<Expiry> expiries_;
  std::uint64_t last_serial_ = 0;
};

}  // namespace rota
