#include "scheduler/runtime/workers.hpp"

#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "common/error.hpp"
#include "common/log.hpp"
#include "common/phrases.hpp"

namespace rota {

Workers::Workers(std::size_t threads, std::size_t max_queued, Urgency urgency)
    : max_queued_(max_queued), max_running_(std::max<std::size_t>(threads, 2) - 1) {
  for (std::size_t i = 0; i < threads; ++i) {
    threads_.emplace_back([this, urgency] {
      // On Linux this is the thread's own. It leaves them a third of a contested processor.
      if (urgency == Urgency::low) std::ignore = ::nice(5);
      serve();
    });
  }
}

Workers::~Workers() { stop(); }

void Workers::post(std::function<void()> work, const std::string& caller,
                   std::function<bool()> unwanted) {
  std::list<Item> dropped;
  {
    const std::lock_guard lock(mutex_);
    if (stopping_) throw Error(Cause::unavailable, phrases::stopping());
    const auto [entry, is_new] = callers_.try_emplace(caller);
    if (is_new) entry->second.in_line_since = ++turns_;
    std::list<Item>& queue = entry->second.queue;
    // Unwanted work would otherwise keep its place, and its request's body, until its turn.
    for (auto next = queue.begin(); next != queue.end();) {
      if (const auto item = next++; !item->is_wanted()) dropped.splice(dropped.end(), queue, item);
    }
    if (queue.size() >= max_queued_) throw Error(Cause::overloaded, phrases::too_many_calls());
    queue.push_back({std::move(work), std::move(unwanted)});
  }
  wake_.notify_one();
}

void Workers::stop() {
  std::list<Item> dropped;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    for (auto& [name, caller] : callers_) dropped.splice(dropped.end(), caller.queue);
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
}

/// The one with the fewest threads, and of those the one that has waited longest for a turn.
auto Workers::next_caller() -> Callers::iterator {
  const auto rank = [](const Caller& caller) {
    return std::tie(caller.running, caller.in_line_since);
  };
  auto best = callers_.end();
  for (auto each = callers_.begin(); each != callers_.end(); ++each) {
    if (each->second.queue.empty() || each->second.running >= max_running_) continue;
    if (best == callers_.end() || rank(each->second) < rank(best->second)) best = each;
  }
  return best;
}

void Workers::serve() {
  for (std::unique_lock lock(mutex_); !stopping_;) {
    const auto next = next_caller();
    if (next == callers_.end()) {
      wake_.wait(lock);
      continue;
    }
    Caller& caller = next->second;
    Item item = std::move(caller.queue.front());
    caller.queue.pop_front();
    caller.in_line_since = ++turns_;
    ++caller.running;
    if (next_caller() != callers_.end()) wake_.notify_one();
    lock.unlock();
    try {
      if (item.is_wanted()) item.work();
    } catch (const std::exception& error) {
      log::error("background work failed: {}", error.what());
    }
    item = {};
    lock.lock();
    if (--caller.running == 0 && caller.queue.empty()) callers_.erase(next);
  }
}

}  // namespace rota
