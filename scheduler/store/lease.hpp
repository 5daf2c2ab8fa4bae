#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "scheduler/store/postgres.hpp"
#include "scheduler/store/store.hpp"

namespace rota::store {

/// Says which scheduler may try to lead, by the database's clock. It is only for liveness: what
/// keeps a former leader from committing is the epoch. Safe to call from any thread.
class Lease {
 public:
  explicit Lease(const std::string& database);
  ~Lease();

  /// Takes it if it is free, and from then on renews it.
  bool try_take(const std::string& own_url);
  /// Does not wait for the database. Once false, it stays so until the next try_take().
  bool held() const;
  /// If the database cannot be told, the lease runs out by itself.
  void give_up() noexcept;
  std::optional<Leader> holder();

  /// Ends any session that is in the middle of a commit, if the database agrees that the lease is
  /// ours. A frozen leader, or a connection of ours that was cut, would keep its locks for long.
  void evict_writers();

 private:
  void keep_renewed();
  void renew();

  const std::string name_;
  std::atomic<Tick> held_until_{};
  std::mutex mutex_;
  Postgres db_;
  std::condition_variable stop_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace rota::store
