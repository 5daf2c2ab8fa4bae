#include "scheduler/store/backlog_store.hpp"

#include <xxhash.h>

#include <limits>
#include <random>
#include <unordered_map>

#include "scheduler/store/batches.hpp"
#include "scheduler/store/outputs.hpp"
#include "scheduler/store/select.hpp"
#include "scheduler/store/usage.hpp"

namespace rota::store {
namespace {

// The owners in the index. Lanes have the positive ones.
constexpr std::int64_t runs_by_key = -1;
constexpr std::int64_t calls_by_name = -2;

constexpr std::size_t runs_cancelled_in_step = 1024;
constexpr std::int64_t lanes_cancelled_in_step = 64;
constexpr std::size_t changes_swept_in_step = 1024;

DeferredIndex::Entry entry_of(LaneId lane, LaneOrder order, Position position) {
  return {2 * lane + code_of(order), to_millis(position.at), position.run};
}

Position position_in(const DeferredIndex::Entry& entry) {
  return {from_millis(entry.sort), entry.id};
}

/// The seed is secret, so that nobody can choose keys that collide.
std::int64_t hash_of(const JobKey& key, std::int64_t seed) {
  const std::string job = std::to_string(key.job);
  XXH64_hash_t hash = XXH3_64bits_withSeed(job.data(), job.size(), static_cast<XXH64_hash_t>(seed));
  hash = XXH3_64bits_withSeed(key.key.data(), key.key.size(), hash);
  return static_cast<std::int64_t>(hash >> 2);
}

std::optional<std::int64_t> stored_key_seed(Connection& db) {
  return query_integer(db, "SELECT key_seed FROM installation");
}

template <class Item>
std::vector<Item> rows_among(Connection& db, const Table& table, Item (*read)(Fields&),
                             std::string_view column, std::vector<std::int64_t> ids) {
  std::vector<Item> items;
  if (ids.empty()) return items;
  items.reserve(ids.size());
  std::ranges::sort(ids);
  Select select(db);
  select.where_in(column, ids)
      .run("SELECT " + table.column_list() + " FROM " + table.name, "",
           [&](Fields& row) { items.push_back(read(row)); });
  return items;
}

std::vector<Run> runs_among(Connection& db, std::string_view column, std::vector<RunId> ids) {
  return rows_among(db, tables::runs(), run_from, column, std::move(ids));
}

}  // namespace

void BacklogStore::open() {
  index_.forget();
  if (const auto seed = stored_key_seed(db_)) {
    key_seed_ = *seed;
    return;
  }
  std::random_device device;
  key_seed_ = std::uniform_int_distribution<std::int64_t>(1)(device);
  db_.post("UPDATE installation SET key_seed = $1", {key_seed_});
  for (const IdempotentCall& call :
       read_rows(db_, tables::idempotent_calls(), idempotent_call_from, "TRUE")) {
    index_.add({calls_by_name, hash(call.name), call.id});
  }
  index_.write();
}

std::int64_t BacklogStore::hash(const JobKey& key) const { return hash_of(key, key_seed_); }

void BacklogStore::index(const Batch& batch) {
  for (const LaneChange& change : batch.lane_changes) {
    const DeferredIndex::Entry entry = entry_of(change.lane, change.order, change.position);
    change.enters ? index_.add(entry) : index_.remove(entry);
  }
  // A key stays in the index for as long as its run is kept. Only the newest can still be waiting.
  for (const Run& run : batch.new_runs) {
    if (run.details->key.empty() || run.id != run.fire) continue;
    index_.add({runs_by_key, hash({run.job, run.details->key}), run.id});
  }
  for (const IdempotentCall& call : batch.idempotent_calls)
    index_.add({calls_by_name, hash(call.name), call.id});
  index_.write();
}

void BacklogStore::unindex_run(const JobKey& key, RunId run) {
  index_.remove({runs_by_key, hash(key), run});
}

void BacklogStore::unindex_call(const JobKey& name, std::int64_t id) {
  index_.remove({calls_by_name, hash(name), id});
}

void BacklogStore::read_lane(const LaneRead& read, std::vector<RunId>& ids, Answers& answers) {
  Answers::ReadEnd& end = answers.read_ends.emplace_back(Answers::ReadEnd{read.lane, read.order});
  std::size_t given = 0;
  for (const auto& entry :
       index_.scan(entry_of(read.lane, read.order, read.from), read.limit + 1)) {
    if (given++ == read.limit || position_in(entry).at > read.until) {
      end.next = position_in(entry);
      return;
    }
    ids.push_back(entry.id);
  }
}

template <class Item, class Fetch, class KeyOf>
void BacklogStore::find_by_keys(std::int64_t owner, const std::vector<JobKey>& keys,
                                std::vector<Item>& found, Fetch fetch, KeyOf key_of) {
  if (keys.empty()) return;
  std::vector<std::int64_t> hashes;
  hashes.reserve(keys.size());
  for (const JobKey& key : keys) hashes.push_back(hash(key));
  std::vector<Item> items = fetch(index_.highest_ids(owner, hashes));

  std::unordered_map<std::int64_t, JobKey> keys_found;
  for (const Item& item : items) keys_found.emplace(hash(key_of(item)), key_of(item));
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const auto other = keys_found.find(hashes[i]);
    if (other == keys_found.end() || other->second == keys[i]) continue;
    // Two keys share a hash, and the other is newer.
    for (Item& item : fetch(DeferredIndex::ids_down_from(
             db_, {owner, hashes[i], std::numeric_limits<std::int64_t>::max()}, 1000))) {
      items.push_back(std::move(item));
    }
  }
  std::ranges::move(items, std::back_inserter(found));
}

Answers BacklogStore::answer(const Questions& questions) {
  Answers answers;
  std::vector<RunId> ids = questions.fires;
  for (const LaneRead& read : questions.reads) read_lane(read, ids, answers);
  answers.runs = runs_among(db_, "id", std::move(ids));
  std::ranges::move(runs_among(db_, "fire", questions.fires), std::back_inserter(answers.runs));
  find_by_keys(
      runs_by_key, questions.keys, answers.runs,
      [this](std::vector<RunId> wanted) { return runs_among(db_, "id", std::move(wanted)); },
      [](const Run& run) {
        return JobKey{run.job, run.details->key};
      });
  std::erase_if(answers.runs, [](const Run& run) { return run.lane == 0; });
  for (const ItemRead& read : questions.items) answers.items.push_back(answer_item_read(db_, read));
  find_by_keys(
      calls_by_name, questions.idempotency_keys, answers.idempotent_calls,
      [this](std::vector<std::int64_t> wanted) {
        return rows_among(db_, tables::idempotent_calls(), idempotent_call_from, "id",
                          std::move(wanted));
      },
      [](const IdempotentCall& call) { return call.name; });
  return answers;
}

bool BacklogStore::needs_tidying() {
  return index_.is_sweeping() ||
         query_integer(db_,
                       "SELECT id FROM lanes WHERE cancelled_at IS NOT NULL ORDER BY id LIMIT 1");
}

void BacklogStore::tidy() {
  Batch batch;
  std::size_t room = runs_cancelled_in_step;
  for (StoredLane& stored :
       read_rows(db_, tables::stored_lanes(), stored_lane_from,
                 "cancelled_at IS NOT NULL ORDER BY id LIMIT $1", {lanes_cancelled_in_step})) {
    if (room == 0) break;
    Lane& lane = stored.lane;
    std::vector<RunId> ids;
    Answers ends;
    read_lane({lane.id, LaneOrder::by_due_time, lane.head, Time::max(), room}, ids, ends);
    room -= ids.size();
    for (Run& run : runs_among(db_, "id", std::move(ids))) {
      batch.lane_changes.push_back(
          {lane.id, LaneOrder::by_due_time, {due_time_of(run), run.id}, false});
      if (const std::optional<Time> expiry = run.details->expires_at) {
        batch.lane_changes.push_back({lane.id, LaneOrder::by_expiry, {*expiry, run.id}, false});
      }
      run.group = lane.group;
      apply_cancellation(run, *stored.cancellation);
      batch.changed_runs.push_back(std::move(run));
    }
    if (const std::optional<Position> next = ends.read_ends.front().next) {
      lane.head = *next;
      batch.lanes.push_back(std::move(lane));
    } else {
      batch.deleted_lanes.push_back(lane.id);
    }
  }
  write_batch(db_, batch);
  count_batch(db_, batch);
  index(batch);
  index_.write(changes_swept_in_step);
}

std::vector<RunId> runs_with_key(Connection& db, const JobKey& key, RunId highest,
                                 std::size_t limit) {
  return DeferredIndex::ids_down_from(
      db, {runs_by_key, hash_of(key, stored_key_seed(db).value_or(0)), highest}, limit);
}

}  // namespace rota::store
