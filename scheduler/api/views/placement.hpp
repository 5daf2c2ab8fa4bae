#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/core/scheduler.hpp"

namespace rota::api {

/// Executors by id.
using Members = std::map<std::string, Executor>;

/// A copy of what decides a group's assignments, to work on away from the core's thread.
struct GroupCopy {
  RingSpec ring;
  /// In order of id. After keep_hashed_jobs(), only those whose route is the ring.
  std::vector<Job> jobs;
  std::size_t other_jobs = 0;
  Members known;

  GroupCopy(const Scheduler& core, const Group& group);
  void keep_hashed_jobs();

  Members online() const;
  /// The known executor, or else a new one that can do what the others can.
  Executor executor_named(const std::string& id) const;
};

/// Where a group's hashed jobs go, given one set of members.
struct Placement {
  static constexpr std::int32_t nowhere = -1;

  /// In order of id, like the members of their ring.
  std::vector<Executor> members;
  std::vector<double> shares;
  /// For each of GroupCopy::jobs, an index into `members`, or `nowhere`.
  std::vector<std::int32_t> owners;

  std::optional<std::string_view> owner_of(std::size_t job) const {
    if (owners[job] == nowhere) return std::nullopt;
    return members[owners[job]].id;
  }
};

Ring ring_of(const RingSpec& spec, const std::vector<Executor>& members);

/// Remembers the latest placements, since a dashboard asks for the same ones every few seconds and
/// a large group's takes a tenth of a second. Safe from any thread.
class Placements {
 public:
  std::shared_ptr<const Placement> of(const GroupCopy& group, const Members& members);

 private:
  struct Entry {
    RingSpec ring;
    std::uint64_t jobs = 0;
    std::shared_ptr<const Placement> placement;
  };

  std::mutex mutex_;
  /// The most recently used first.
  std::list<Entry> entries_;
};

}  // namespace rota::api
