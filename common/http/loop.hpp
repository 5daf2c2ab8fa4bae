#pragma once

#include <functional>
#include <memory>

#include "common/time.hpp"

namespace boost::asio {
class io_context;
}

namespace rota::http {

/// A thread that runs network I/O and timers. Every member may be called from any thread.
/// Stop it before destroying the servers and clients that use it, and destroy it after them.
class Loop {
 public:
  Loop();
  ~Loop();

  /// Runs `work` on the loop's thread. An exception from it is logged.
  void post(std::function<void()> work);
  void after(Duration delay, std::function<void()> work);
  /// Joins the thread. Work that has not run is dropped.
  void stop();
  bool stopped() const;
  /// Whether the caller is the loop's thread.
  bool is_current() const;

  boost::asio::io_context& context();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rota::http
