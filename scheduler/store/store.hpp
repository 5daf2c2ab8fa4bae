#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>

#include "common/error.hpp"
#include "scheduler/core/batch.hpp"
#include "scheduler/store/connection.hpp"

namespace rota::store {

struct Retention {
  Duration max_age = 30 * 24h;
  std::int64_t max_history_bytes = std::int64_t{2} << 30;
  std::int64_t max_log_bytes = std::int64_t{2} << 30;
};

struct Options {
  std::filesystem::path data = "rota-data";
  /// A `postgresql://` URL. Empty means SQLite, in `data`.
  std::string database;
  Retention retention;
};

/// A change outside the core's state, such as a user or an audit entry, that rides in a batch.
struct Write {
  /// Runs inside the batch's transaction, and again if the batch is retried. If it throws an
  /// Error other than `unavailable`, its own changes are undone and the rest is committed.
  std::function<void(Connection&)> work;
  /// Set by commit() to what `work` threw.
  std::optional<Error> refusal;
};

/// Another scheduler leads now, or may. Nothing more will be committed under the old epoch.
struct LeadLost : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Leader {
  /// Where other schedulers reach it.
  std::string url;
  std::int64_t epoch = 0;
};

/// The database, SQLite or PostgreSQL. read(), leads() and leader() may be called from any thread,
/// and the rest from one thread only. A failure of the database throws Error with
/// Cause::unavailable.
class Store {
 public:
  /// Creates or migrates the database. Refuses one from a newer version, untouched, and a SQLite
  /// file that another scheduler has open.
  static std::unique_ptr<Store> open(const Options& options);
  virtual ~Store() = default;

  /// Takes the lead under a new epoch if nobody holds it, and keeps it renewed.
  virtual bool try_lead(const std::string& own_url) = 0;
  /// Whether the lease is still ours. It does not wait for the database.
  virtual bool leads() = 0;
  void check_lead() {
    if (!leads()) throw LeadLost("the lease has ended");
  }
  /// Lets another scheduler take over at once.
  virtual void resign() = 0;
  /// Who leads now, if anyone.
  virtual std::optional<Leader> leader() = 0;

  /// Only while leading. Batches are numbered from 1 in each epoch.
  virtual Snapshot load() = 0;
  /// Durable when it returns. After an Error, call it again with the same arguments: it finds out
  /// whether the earlier try went through. Returns the answers to its questions. Throws LeadLost.
  virtual Answers commit(const Batch& batch, std::span<Write> writes) = 0;
  /// Does a few milliseconds of retention and tidying, and returns whether more is waiting. Throws
  /// LeadLost.
  virtual bool prune(Now now) = 0;
  /// Whether so much has been written since prune() that the next should not wait.
  virtual bool wants_pruning() const = 0;
  /// Why there is room only for what is under way and for deletions, or nothing. commit() and
  /// prune() keep it up to date.
  virtual std::string shortage() const = 0;

  /// Lends a read-only connection that sees every commit that has returned. It never holds up
  /// commit().
  virtual void read(const std::function<void(Connection&)>& use) = 0;
};

}  // namespace rota::store
