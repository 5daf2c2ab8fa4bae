#pragma once

#include <memory>

#include "common/http/server.hpp"
#include "scheduler/runtime/services.hpp"

namespace rota {

/// Passes calls to the leader while this scheduler follows.
class Forwarder {
 public:
  /// `local` takes a waiting call if this scheduler becomes the leader itself.
  Forwarder(Services& services, http::Handler local);
  ~Forwarder();

  /// From any thread. It does not block, and it always answers.
  void forward(http::Request request, http::Responder responder);
  /// Gives a call that another scheduler passed on its client's address. Any other is left alone.
  void restore_client(http::Request& request) const;
  /// Whether a leader is known, so that calls can be served.
  bool ready() const;
  /// Between stopping the engine and closing the listener: waits for followers to turn away. A call
  /// that met a closing connection could not be resent, since it might have arrived. From then on,
  /// no call is held.
  void let_followers_leave() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace rota
