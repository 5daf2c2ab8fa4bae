#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace rota {

/// Threads for work that blocks or takes long, such as queries and password hashes. Callers take
/// turns, and of several threads no caller gets the last.
class Workers {
 public:
  /// With `low`, they give way to the threads that fire and commit when processors are short.
  enum class Urgency : std::uint8_t { low, usual };

  /// `max_queued` is for each caller.
  explicit Workers(std::size_t threads, std::size_t max_queued = 4096,
                   Urgency urgency = Urgency::low);
  ~Workers();

  /// From any thread. Throws an `overloaded` Error when the caller's queue is full. An exception
  /// from `work` is logged. Work that has not begun is dropped once `unwanted` says so, which must
  /// be quick.
  void post(std::function<void()> work, const std::string& caller = {},
            std::function<bool()> unwanted = {});
  /// Finishes the work that has begun and drops the rest.
  void stop();

 private:
  struct Item {
    std::function<void()> work;
    std::function<bool()> unwanted;

    bool is_wanted() const { return !unwanted || !unwanted(); }
  };
  struct Caller {
    std::list<Item> queue;
    std::size_t running = 0;
    std::uint64_t in_line_since = 0;
  };
  using Callers = std::map<std::string, Caller>;

  Callers::iterator next_caller();
  void serve();

  std::size_t max_queued_;
  std::size_t max_running_;
  std::mutex mutex_;
  std::condition_variable wake_;
  /// Those with work that is queued or running.
  Callers callers_;
  std::uint64_t turns_ = 0;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace rota
