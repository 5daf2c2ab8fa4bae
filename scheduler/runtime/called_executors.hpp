#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/error.hpp"
#include "scheduler/core/run.hpp"

namespace rota {

/// Why an executor that announced itself gets no work.
struct Refusal {
  /// The group that it named, which may not exist.
  std::string app;
  /// As it stated it.
  std::string address;
  /// Where its request came from. Empty when it is the scheduler that cannot call it.
  std::string peer;
  std::string cause;
  Time first_at;
  Time last_at;
  std::int64_t count = 0;
};

/// What the API needs from the transport whose executors the scheduler calls. Every member may be
/// called from any thread, and none blocks.
class CalledExecutors {
 public:
  /// Gets the whole log so far, as valid UTF-8 that only grows from one call to the next. The view
  /// lasts for the call. It is absent if the run's executor is not of this kind.
  using LogReader = std::function<void(std::optional<std::string_view> log)>;

  /// These executors keep their logs, so this asks the run's executor for what is new. Exactly
  /// one of `read` and `refuse` runs, on any thread. A follower calls it about once a second.
  virtual void read_log(const Run& run, LogReader read,
                        std::function<void(const Error&)> refuse) = 0;
  /// Those of the last hour that have not been put right, newest first.
  virtual std::vector<Refusal> refusals() const = 0;

 protected:
  ~CalledExecutors() = default;
};

}  // namespace rota
