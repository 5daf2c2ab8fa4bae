#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace rota {

/// Threads for work that blocks or takes long, such as queries and password hashes.
class Workers {
 public:
  explicit Workers(std::size_t threads, std::size_t max_queued = 4096);
  ~Workers();

  /// From any thread. Throws an `overloaded` Error when the queue is full. An exception from
  /// `work` is logged.
  void post(std::function<void()> work);
  /// Finishes the work that has begun and drops the rest.
  void stop();

 private:
  void serve();

  std::size_t max_queued_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> queue_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace rota
