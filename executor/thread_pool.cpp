#include "executor/thread_pool.hpp"

#include <chrono>
#include <system_error>
#include <utility>

namespace rota::executor {

ThreadPool::~ThreadPool() {
  std::unique_lock lock(mutex_);
  closing_ = true;
  wanted_.notify_all();
  none_left_.wait(lock, [this] { return threads_.empty(); });
  lock.unlock();
  if (ended_.joinable()) ended_.join();
}

bool ThreadPool::submit(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  if (tasks_.empty() && !call_for_thread()) return false;
  tasks_.push_back(std::move(task));
  return true;
}

// One thread is called for at a time. When it takes a task and more are waiting, it calls for the
// next, so a burst of quick tasks is over before it has started many.
bool ThreadPool::call_for_thread() {
  if (available_ > 0) {
    wanted_.notify_one();
    return true;
  }
  const auto added = threads_.emplace(threads_.end());
  try {
    *added = std::thread(&ThreadPool::work, this, added);
  } catch (const std::system_error&) {
    threads_.erase(added);
    return false;
  }
  ++available_;
  return true;
}

void ThreadPool::work(Threads::iterator self) {
  std::unique_lock lock(mutex_);
  const auto awaited = [this] { return closing_ || !tasks_.empty(); };
  while (wanted_.wait_for(lock, std::chrono::seconds(10), awaited) && !tasks_.empty()) {
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    --available_;
    if (!tasks_.empty()) call_for_thread();
    lock.unlock();
    task();
    task = nullptr;
    lock.lock();
    ++available_;
  }
  --available_;
  std::thread earlier = std::exchange(ended_, std::move(*self));
  threads_.erase(self);
  none_left_.notify_all();
  lock.unlock();
  if (earlier.joinable()) earlier.join();
}

}  // namespace rota::executor
