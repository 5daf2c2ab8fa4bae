#include "scheduler/store/database_store.hpp"
#include "scheduler/store/lease.hpp"
#include "scheduler/store/migrations.hpp"
#include "scheduler/store/postgres.hpp"

namespace rota::store {
namespace {

class PostgresStore final : public DatabaseStore {
 public:
  explicit PostgresStore(const Options& options)
      : DatabaseStore(
            std::make_unique<Postgres>(options.database, 20s, [this] { return !lease_.held(); }),
            options.retention),
        url_(options.database),
        lease_(url_) {}

  bool try_lead(const std::string& own_url) override {
    if (outdated_) throw Error(*outdated_);
    if (!lease_.try_take(own_url)) return false;
    try {
      applied_migrations(writer());  // A newer scheduler may have migrated since this one started.
      lease_.evict_writers();
      begin_epoch();
    } catch (const Error& error) {
      if (error.cause() == Cause::conflict) outdated_ = error;
      lease_.give_up();
      throw;
    }
    return true;
  }

  bool leads() override { return lease_.held(); }

  void resign() override { lease_.give_up(); }
  std::optional<Leader> leader() override { return lease_.holder(); }

  Answers commit(const Batch& batch, std::span<Write> writes) override {
    check_lead();
    const bool repeated = std::exchange(unsettled_, true);
    // The server may not know that the connection of the last try is gone.
    if (repeated) lease_.evict_writers();
    // A held-back failure passes for an outage, so a refused batch would be tried for ever.
    auto& db = static_cast<Postgres&>(writer());
    db.hold_back(!repeated);
    Answers answers = DatabaseStore::commit(batch, writes);
    db.hold_back(true);
    unsettled_ = false;
    return answers;
  }

  /// A server does not tell how much room it has.
  std::string shortage() const override { return {}; }

 private:
  std::unique_ptr<Database> connect_reader() override {
    return std::make_unique<Postgres>(url_, 10s);
  }

  std::string url_;
  Lease lease_;
  bool unsettled_ = false;
  /// Set once the database is known to be newer, so that this scheduler stays out of the way.
  std::optional<Error> outdated_;
};

}  // namespace

std::unique_ptr<Store> open_postgres_store(const Options& options) {
  Postgres db(options.database, 10min);
  migrate(db);
  return std::make_unique<PostgresStore>(options);
}

}  // namespace rota::store
