#include "scheduler/runtime/faults.hpp"

#include <algorithm>

#include "common/log.hpp"

namespace rota {
namespace {

constexpr Duration first_reload_pause = 250ms;
constexpr Duration longest_reload_pause = 30s;
// A core that lasts this long shows that the trouble is over.
constexpr Duration calm_after_fault = 1min;
constexpr Duration first_bar = 10s;
constexpr Duration longest_bar = 1h;

}  // namespace

Duration FaultyJobs::note(JobId job, Tick now) {
  pause_ =
      now >= calm_from_ ? 0ms : std::clamp(2 * pause_, first_reload_pause, longest_reload_pause);
  calm_from_ = now + pause_ + calm_after_fault;
  if (job == 0 || std::ranges::count(set_aside_, job) > 0) return pause_;
  // One fault may be chance, such as a moment without memory.
  if (std::erase(suspects_, job) == 0) {
    suspects_.push_back(job);
  } else {
    log::error("job {} is set aside until it is edited: the scheduler failed on it twice", job);
    set_aside_.push_back(job);
  }
  return pause_;
}

void FaultyJobs::forgive(JobId job) {
  std::erase(suspects_, job);
  std::erase(set_aside_, job);
}

void FaultyCalls::bar(const Source& source, Tick now) {
  std::erase_if(bars_, [now](const auto& entry) { return now > entry.second.until + longest_bar; });
  Bar& bar = bars_[source];
  bar.length = std::clamp(4 * bar.length, first_bar, longest_bar);
  bar.until = now + bar.length;
}

bool FaultyCalls::is_barred(const Source& source, Tick now) const {
  const auto found = bars_.find(source);
  return found != bars_.end() && now < found->second.until;
}

}  // namespace rota
