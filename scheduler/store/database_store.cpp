#include "scheduler/store/database_store.hpp"

#include <fmt/core.h>

#include "common/log.hpp"
#include "scheduler/store/batches.hpp"

namespace rota::store {
namespace {

constexpr const char* superseded = "another scheduler has taken the lead";

}  // namespace

std::unique_ptr<Store> Store::open(const Options& options) {
  return options.database.empty() ? open_sqlite_store(options) : open_postgres_store(options);
}

DatabaseStore::DatabaseStore(std::unique_ptr<Database> writer, Retention retention)
    : writer_(std::move(writer)),
      backlog_(*writer_),
      pruner_(*writer_, backlog_, retention, [this](const std::function<void()>& work) {
        transact_fenced(Access::lazy_write, work);
      }) {}

void DatabaseStore::transact(Access access, const std::function<void()>& work) {
  try {
    writer_->transact(access, work);
  } catch (...) {
    backlog_.forget();
    throw;
  }
}

void DatabaseStore::transact_fenced(Access access, const std::function<void()>& work) {
  transact(access, [&] {
    if (writer_->execute("UPDATE installation SET id = id WHERE epoch = $1", {epoch_}) == 0)
      throw LeadLost(superseded);
    work();
  });
}

std::int64_t DatabaseStore::begin_epoch() {
  std::int64_t epoch = 0;
  transact(Access::write, [&] {
    if (query_integer(*writer_, "SELECT backed_up_at FROM installation")) {
      log::warning(
          "the database was restored from a backup: ids jump ahead, and what was due "
          "since is recorded as skipped");
    }
    epoch = query_integer(*writer_,
                          "UPDATE installation SET epoch = epoch + 1, batch = 0 RETURNING epoch")
                .value();
    backlog_.open();
  });
  pruner_.open();
  return epoch_ = epoch;
}

Snapshot DatabaseStore::load() {
  check_lead();
  Snapshot snapshot;
  writer_->transact(Access::read, [&] { snapshot = read_snapshot(*writer_); });
  if (snapshot.epoch != epoch_) throw LeadLost(superseded);
  return snapshot;
}

bool DatabaseStore::claim(const Batch& batch) {
  const Counters& counters = batch.counters;
  // This takes the row's lock, so it waits for the outcome of an earlier try that is under way.
  if (writer_->execute(
          R"(UPDATE installation SET batch = $2, next_job = $3, next_run = $4,
                            next_sequence = $5, clock = $6, backed_up_at = NULL
                          WHERE epoch = $1 AND batch = $2 - 1)",
          {epoch_, batch.number, counters.next_job, counters.next_run, counters.next_sequence,
           to_millis(counters.clock)}) > 0) {
    return true;
  }
  const auto stored =
      query_integer(*writer_, "SELECT batch FROM installation WHERE epoch = $1", {epoch_});
  if (!stored) throw LeadLost(superseded);
  if (*stored == batch.number) return false;
  throw LeadLost(fmt::format("the database has lost commits: it holds batch {}, and {} is next",
                             *stored, batch.number));
}

void DatabaseStore::apply(Write& write) {
  write.refusal.reset();
  writer_->post("SAVEPOINT one_write", {});
  try {
    write.work(*writer_);
    if (writer_->aborted())
      throw Error(Cause::internal,
                  Phrase("write_after_database_error", "a write went on after a database error"));
  } catch (const Error& error) {
    if (error.cause() == Cause::unavailable) throw;
    write.refusal = error;
  } catch (const std::exception& error) {
    write.refusal = Error(Cause::internal, Phrase("write_failed", "{reason}", error.what()));
  }
  if (write.refusal) writer_->execute("ROLLBACK TO one_write");
  writer_->post("RELEASE one_write", {});
}

Answers DatabaseStore::commit(const Batch& batch, std::span<Write> writes) {
  check_lead();
  Answers answers;
  bool is_new = false;
  Ledger added;
  transact(batch.only_asks && writes.empty() ? Access::lazy_write : Access::write, [&] {
    is_new = claim(batch);
    if (is_new) {
      write_batch(*writer_, batch);
      added = count_batch(*writer_, batch);
      backlog_.index(batch);
      for (Write& write : writes) apply(write);
    }
    answers = backlog_.answer(batch.questions);
  });
  // A commit can be seen before a standby or the disk has it. Only a later write waits for that.
  if (!is_new) transact_fenced(Access::write, [] {});
  pruner_.note(batch, added);
  return answers;
}

bool DatabaseStore::prune(Now now) {
  check_lead();
  return pruner_.step(now);
}

void DatabaseStore::read(const std::function<void(Connection&)>& use) {
  const auto give_back = [this](Database* reader) {
    const std::lock_guard lock(readers_mutex_);
    idle_readers_.emplace_back(reader);
  };
  std::unique_ptr<Database, decltype(give_back)> reader(nullptr, give_back);
  if (const std::lock_guard lock(readers_mutex_); !idle_readers_.empty()) {
    reader.reset(idle_readers_.back().release());
    idle_readers_.pop_back();
  }
  if (!reader) reader.reset(connect_reader().release());
  reader->transact(Access::read, [&] { use(*reader); });
}

}  // namespace rota::store
