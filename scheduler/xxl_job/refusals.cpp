#include "scheduler/xxl_job/refusals.hpp"

#include <algorithm>

#include "common/log.hpp"

namespace rota::xxl_job {

void Refusals::add(std::string_view app, std::string_view address, std::string_view peer,
                   std::string_view cause) {
  constexpr std::size_t max_refusals = 200;
  const Time now = wall_now();
  Refusal refusal{std::string(utf8_prefix(app, 128)),
                  std::string(utf8_prefix(address, 256)),
                  std::string(peer),
                  std::string(utf8_prefix(cause, 1024)),
                  now,
                  now,
                  1};
  const std::lock_guard lock(mutex_);
  const auto earlier = std::ranges::find_if(refusals_, [&](const Refusal& other) {
    return other.app == refusal.app && other.address == refusal.address;
  });
  if (earlier != refusals_.end()) {
    refusal.first_at = earlier->first_at;
    refusal.count += earlier->count;
    refusals_.erase(earlier);
  } else if (now >= next_log_at_) {
    log::warning("the XXL-JOB executor {} of \"{}\" gets no work: {}", refusal.address, refusal.app,
                 refusal.cause);
    next_log_at_ = now + 100ms;
  }
  if (refusals_.size() == max_refusals) refusals_.erase(refusals_.begin());
  refusals_.push_back(std::move(refusal));
}

void Refusals::clear(std::string_view app, std::string_view address) {
  const std::lock_guard lock(mutex_);
  std::erase_if(refusals_,
                [&](const Refusal& each) { return each.app == app && each.address == address; });
}

std::vector<Refusal> Refusals::list() const {
  const Time oldest = wall_now() - 1h;
  const std::lock_guard lock(mutex_);
  std::vector<Refusal> recent;
  std::copy_if(refusals_.rbegin(), refusals_.rend(), std::back_inserter(recent),
               [&](const Refusal& each) { return each.last_at > oldest; });
  return recent;
}

}  // namespace rota::xxl_job
