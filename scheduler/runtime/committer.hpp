#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "scheduler/core/scheduler.hpp"
#include "scheduler/runtime/faults.hpp"
#include "scheduler/store/store.hpp"

namespace rota {

/// Every start waits for the core's round and for the writer, so a longer step of either is logged.
inline constexpr Duration long_step = 30ms;

/// A batch with the writes that ride in it.
struct Commit {
  Batch batch;
  std::vector<store::Write> writes;
  Answers answers;
  /// How long the try that succeeded took.
  double seconds = 0;
};

/// The thread that writes to the store. It takes the lead when it can, loads a core, commits one
/// batch at a time, and prunes history in between.
class Committer {
 public:
  /// Called on the committer's thread, in the order in which things happened.
  class Events {
   public:
    virtual void led(std::unique_ptr<Scheduler> core) = 0;
    /// The store is in order, and another scheduler leads.
    virtual void following() = 0;
    virtual void committed(std::shared_ptr<Commit> commit) = 0;
    /// It keeps trying.
    virtual void failed(std::string cause) = 0;
    /// Store::shortage() has changed. It comes before led() too.
    virtual void room_changed(std::string shortage) = 0;
    /// The core is out of date, and the batch in hand may or may not be stored.
    virtual void lead_lost() = 0;

   protected:
    ~Events() = default;
  };

  Committer(store::Store& store, Settings settings, std::string own_url, Events& events);
  /// Gives up on a batch that keeps failing, and resigns.
  ~Committer();

  /// One at a time. A batch of an earlier epoch is dropped.
  void commit(std::int64_t epoch, std::shared_ptr<Commit> commit);
  /// The core of this epoch has failed, on this job or on none. The batch in hand is still
  /// committed, and then a new core is loaded.
  void reload(std::int64_t epoch, JobId job);

 private:
  void run();
  bool take_lead();
  /// Returns the job given to reload().
  JobId lead();
  void commit_until_stored(Commit& commit);
  void prune_if_due(bool busy);
  void report_room();
  /// Returns false if it is time to stop.
  bool pause(Duration length);

  store::Store& store_;
  Settings settings_;
  std::string own_url_;
  Events& events_;
  Tick next_prune_;
  Tick last_prune_;
  std::string prune_failure_;
  std::string shortage_;
  FaultyJobs faulty_jobs_;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::int64_t epoch_ = 0;
  std::shared_ptr<Commit> next_;
  /// Set by reload().
  std::optional<JobId> failed_on_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace rota
