#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "scheduler/alerts/outbox.hpp"
#include "scheduler/alerts/pace.hpp"
#include "scheduler/alerts/transfer.hpp"
#include "scheduler/runtime/services.hpp"

namespace rota::alerts {

/// Has the engine commit `work`, and tries again while it cannot. Returns false if this scheduler
/// stopped or lost the lead first.
bool commit_patiently(Engine& engine, const std::atomic<bool>& stopping,
                      const std::function<void(store::Connection&)>& work);

/// Delivers one channel's alerts in order. It has a thread of its own while it has work, so a
/// channel that hangs delays no other. Tests have a second one, since a mail server may keep the
/// first for minutes. Every member may be called from any thread.
class Lane {
 public:
  using Tested = std::function<void(const Receipt&)>;

  Lane(Services& services, std::string channel, const std::atomic<bool>& stopping);
  /// `stopping` must be set by now.
  ~Lane();

  /// Says that alerts may be waiting.
  void wake();
  /// Ends the back-off, and any wait for a mail server that has got nothing yet, if this lane uses
  /// that channel, as its own or as a lender.
  void reconsider(std::string_view changed);
  /// `done` runs on another thread, unless the scheduler stops first. Throws Error.
  void test(Tested done);

 private:
  struct Worker {
    std::thread thread;
    bool working = false;
  };

  /// With the lock held.
  void rouse(Worker& worker, void (Lane::*work)());
  void work_on_alerts();
  void work_on_tests();
  void send_test(const Tested& done);
  /// Returns whether more may be waiting. Throws if the store cannot be read.
  bool send_alerts();
  /// Returns false if the lead was lost first.
  bool pack_next(Kind kind, store::WaitingCounts waiting);
  Receipt send(const Channel& channel, Message message, const Patience& patience);

  Services& services_;
  const std::string channel_;
  const std::atomic<bool>& stopping_;

  std::mutex mutex_;
  std::condition_variable changed_;
  Pace pace_;
  std::string lender_;
  std::deque<Tested> tests_;
  bool alerts_waiting_ = false;
  /// Whether the settings have changed since they were last read for an alert.
  std::atomic<bool> edited_ = false;
  Worker sender_;
  Worker tester_;
};

}  // namespace rota::alerts
