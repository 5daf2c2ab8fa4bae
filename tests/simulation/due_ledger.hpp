#pragma once

#include <map>
#include <set>

#include "tests/simulation/world.hpp"
#include "tests/support/memory_store.hpp"

namespace rota::simulation {

/// The first promise, as double-entry books: it works out from the schedules which due times are
/// owed, and after every commit they must be exactly those that the stored runs stand for.
class DueLedger {
 public:
  /// Notes where the core starts a new revision's schedule, which the next commit may then store.
  void revised(const World& world, const Job& job, std::optional<Time> next_due);
  /// `store` does not have the batch yet.
  void check(const test::MemoryStore& store, const Batch& batch);

 private:
  struct Account {
    std::shared_ptr<const JobSpec> spec;
    std::map<std::int32_t, Schedule> schedules;
    /// The first due time that is not yet owed.
    std::optional<Time> next;
    /// Those of schedules that fix their times, which no edit or clock step may bring back.
    std::set<Time> past;
    /// Owed minus accounted for, without zeros.
    std::map<Time, int> balance;

    void add(Time due, int count);
    void owe_through(JobId job, Time until);
    void book(const Run& run, int sign);
  };

  std::map<JobId, Account> accounts_;
  std::map<std::pair<JobId, std::int32_t>, std::optional<Time>> first_due_;
};

}  // namespace rota::simulation
