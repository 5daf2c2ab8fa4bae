#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

namespace rota::executor {

/// Gives every task a thread at once, however long the others block. Quick tasks share a few
/// threads, and idle threads end. The caller bounds the number of tasks.
class ThreadPool {
 public:
  /// Waits for every task.
  ~ThreadPool();

  /// Returns false, and drops the task, if the system has no thread for it. Tasks must not throw.
  bool submit(std::function<void()> task);

 private:
  using Threads = std::list<std::thread>;

  bool call_for_thread();
  void work(Threads::iterator self);

  std::mutex mutex_;
  std::condition_variable wanted_;
  std::deque<std::function<void()>> tasks_;
  Threads threads_;
  /// The thread that ended last. The next to end joins it.
  std::thread ended_;
  std::condition_variable none_left_;
  /// Threads that are waiting, or about to look for a task.
  int available_ = 0;
  bool closing_ = false;
};

}  // namespace rota::executor
