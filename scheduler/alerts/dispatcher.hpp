#pragma once

#include <functional>
#include <memory>
#include <string>

#include "scheduler/runtime/services.hpp"

namespace rota::alerts {

struct Receipt;

/// Delivers committed alerts to their channels while this scheduler leads.
class Dispatcher {
 public:
  /// Before the engine starts.
  explicit Dispatcher(Services& services);
  ~Dispatcher();

  /// Sends a test message. `done` runs on another thread, unless the scheduler stops first.
  /// Throws Error if too many tests are waiting.
  void test(const std::string& channel, std::function<void(const Receipt&)> done);
  /// Call it once a change to a channel is committed, so that what waits is tried again at once.
  void channel_changed(const std::string& channel);
  /// Call it once it is committed that a failed alert waits again.
  void alert_requeued();

  /// Before the engine stops. What has not been delivered stays in the database.
  void stop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rota::alerts
