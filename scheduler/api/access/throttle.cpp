#include "scheduler/api/access/throttle.hpp"

#include <algorithm>

namespace rota::api {

Duration Throttle::attempt(const std::string& key, Tick now) {
  const std::lock_guard lock(mutex_);
  if (clear_at_.size() >= sweep_at_size_) {
    std::erase_if(clear_at_, [&](const auto& entry) { return entry.second <= now; });
    sweep_at_size_ = clear_at_.size() * 2 + 1024;
  }
  Tick& clear_at = clear_at_.try_emplace(key, now).first->second;
  const Tick later = std::max(clear_at, now) + interval_;
  if (later - now > allowance_) return later - now - allowance_;
  clear_at = later;
  return {};
}

void Throttle::forgive(const std::string& key) {
  const std::lock_guard lock(mutex_);
  if (const auto found = clear_at_.find(key); found != clear_at_.end()) found->second -= interval_;
}

}  // namespace rota::api
