#include "scheduler/runtime/workers.hpp"

#include "common/error.hpp"
#include "common/log.hpp"
#include "common/phrases.hpp"

namespace rota {

Workers::Workers(std::size_t threads, std::size_t max_queued) : max_queued_(max_queued) {
  for (std::size_t i = 0; i < threads; ++i) threads_.emplace_back([this] { serve(); });
}

Workers::~Workers() { stop(); }

void Workers::post(std::function<void()> work) {
  {
    const std::lock_guard lock(mutex_);
    if (stopping_) throw Error(Cause::unavailable, phrases::stopping());
    if (queue_.size() >= max_queued_) {
      throw Error(Cause::overloaded, phrases::too_many_calls());
    }
    queue_.push_back(std::move(work));
  }
  wake_.notify_one();
}

void Workers::stop() {
  std::deque<std::function<void()>> dropped;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    dropped.swap(queue_);
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
}

void Workers::serve() {
  for (;;) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [this] { return stopping_ || !queue_.empty(); });
    if (stopping_) return;
    const std::function<void()> work = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    try {
      work();
    } catch (const std::exception& error) {
      log::error("background work failed: {}", error.what());
    }
  }
}

}  // namespace rota
