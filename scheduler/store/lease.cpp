#include "scheduler/store/lease.hpp"

#include <fmt/core.h>

#include "common/log.hpp"

namespace rota::store {
namespace {

constexpr Duration lease_length = 3s;
constexpr Duration renewal_period = 400ms;
/// Leaves time for another try within one lease.
constexpr Duration lease_patience = 1500ms;

/// Puts the database's time, in epoch milliseconds, in place of `{now}`.
std::string timed(std::string_view statement) {
  return fmt::format(
      fmt::runtime(statement),
      fmt::arg("now", "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)"));
}

}  // namespace

// Each statement is a transaction of its own, so a scheduler that freezes holds no lock here.

Lease::Lease(const std::string& database)
    : name_(random_token(12)), db_(database, lease_patience), thread_([this] { keep_renewed(); }) {}

Lease::~Lease() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  stop_.notify_all();
  thread_.join();
}

bool Lease::try_take(const std::string& own_url) {
  // The first condition spares the database a write for each follower that asks.
  static const std::string statement = timed(R"(
    INSERT INTO lease (id, holder, url, expires_at) SELECT 1, $1, $2, {now} + $3
    WHERE NOT EXISTS (SELECT 1 FROM lease WHERE holder <> $1 AND expires_at > {now})
    ON CONFLICT (id) DO UPDATE SET holder = $1, url = $2, expires_at = excluded.expires_at
    WHERE lease.holder = $1 OR lease.expires_at <= {now})");
  const std::lock_guard lock(mutex_);
  held_until_ = Tick{};
  const Tick asked_at = read_clocks().steady;
  if (db_.execute(statement, {name_, own_url, lease_length.count()}) == 0) return false;
  held_until_ = asked_at + lease_length;
  return true;
}

bool Lease::held() const { return read_clocks().steady < held_until_.load(); }

void Lease::give_up() noexcept {
  const std::lock_guard lock(mutex_);
  if (held_until_.exchange(Tick{}) == Tick{}) return;
  try {
    db_.execute("DELETE FROM lease WHERE holder = $1", {name_});
  } catch (const Error& error) {
    log::debug("the lease is left to run out: {}", error.what());
  }
}

std::optional<Leader> Lease::holder() {
  static const std::string statement =
      timed("SELECT url, epoch FROM lease, installation WHERE expires_at > {now}");
  std::optional<Leader> leader;
  const std::lock_guard lock(mutex_);
  db_.query(statement, {}, [&](const sql::Row& row) {
    leader = Leader{std::string(row.text(0)), row.integer(1)};
  });
  return leader;
}

void Lease::evict_writers() {
  const std::lock_guard lock(mutex_);
  db_.execute(R"(SELECT pg_terminate_backend(pid) FROM pg_locks
                 WHERE relation = CAST('installation' AS regclass) AND mode = 'RowExclusiveLock'
                   AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
                   AND EXISTS (SELECT 1 FROM lease WHERE holder = $1))",
              {name_});
}

void Lease::keep_renewed() {
  std::unique_lock lock(mutex_);
  while (!stop_.wait_for(lock, renewal_period, [&] { return stopping_; })) {
    try {
      if (held()) renew();
    } catch (const Error& error) {
      log::warning("cannot renew the lease: {}", error.what());
    }
  }
}

void Lease::renew() {
  static const std::string statement =
      timed("UPDATE lease SET expires_at = {now} + $2 WHERE holder = $1");
  const Tick asked_at = read_clocks().steady;
  const bool renewed = db_.execute(statement, {name_, lease_length.count()}) > 0;
  if (held()) held_until_ = renewed ? asked_at + lease_length : Tick{};
}

}  // namespace rota::store
