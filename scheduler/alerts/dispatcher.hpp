#pragma once

#include <memory>

#include "scheduler/runtime/services.hpp"

namespace rota::alerts {

/// Delivers committed alerts to their channels while this scheduler leads.
class Dispatcher {
 public:
  /// Before the engine starts.
  explicit Dispatcher(Services& services);
  ~Dispatcher();

  /// Before the engine stops. What has not been delivered stays in the database.
  void stop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rota::alerts
