#pragma once

// Keeps the same input from bringing down one core after another.

#include <cstddef>
#include <map>
#include <typeindex>
#include <utility>
#include <vector>

#include "common/task.hpp"
#include "common/time.hpp"

namespace rota {

/// Which jobs have made cores fail.
class FaultyJobs {
 public:
  /// A core has failed while it worked on this job, or on none. Returns how long to wait before
  /// loading the next, which grows while faults follow each other.
  Duration note(JobId job, Tick now);
  /// Those on which two cores have failed.
  const std::vector<JobId>& to_set_aside() const { return set_aside_; }
  /// The job has been edited, so it gets another chance.
  void forgive(JobId job);

 private:
  std::vector<JobId> suspects_;
  std::vector<JobId> set_aside_;
  Duration pause_{};
  Tick calm_from_;
};

/// Which calls have made cores fail.
class FaultyCalls {
 public:
  /// A kind of call, and whom or what it concerns.
  using Source = std::pair<std::type_index, std::size_t>;

  /// Bars the like of a call, for longer each time.
  void bar(const Source& source, Tick now);
  bool is_barred(const Source& source, Tick now) const;

 private:
  struct Bar {
    Duration length{};
    Tick until;
  };
  std::map<Source, Bar> bars_;
};

}  // namespace rota
