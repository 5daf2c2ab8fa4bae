#include "scheduler/store/deferred_index.hpp"

#include <fstream>
#include <random>
#include <set>

#include "scheduler/store/migrations.hpp"
#include "scheduler/store/postgres.hpp"
#include "scheduler/store/sqlite.hpp"
#include "tests/unit/store/fixture.hpp"

namespace rota::store::testing {
namespace {

std::unique_ptr<Database> migrated_database(sql::Dialect dialect, const TemporaryFolder& folder) {
  std::unique_ptr<Database> db;
  if (dialect == sql::Dialect::postgres) {
    db = std::make_unique<Postgres>(fresh_postgres(), 30s);
  } else {
    std::ofstream(folder.path / "index.db").flush();
    db = std::make_unique<Sqlite>(folder.path / "index.db");
  }
  migrate(*db);
  return db;
}

}  // namespace

TEST_CASE("the deferred index is a set, through sweeps, rollbacks and restarts") {
  using Entry = DeferredIndex::Entry;
  constexpr std::size_t capacity = 100;
  const TemporaryFolder folder;
  const auto db = migrated_database(EACH_DATABASE, folder);
  DeferredIndex index(*db, capacity);
  std::set<Entry> model;
  std::mt19937 random(13);
  const auto below = [&](std::size_t bound) { return static_cast<std::int64_t>(random() % bound); };
  std::int64_t next_id = 0;

  for (int commit = 0; commit < 400; ++commit) {
    std::set<Entry> changed = model;
    const bool fails = below(10) == 0;
    try {
      db->transact(Access::lazy_write, [&] {
        for (std::int64_t left = below(40); left > 0; --left) {
          if (!changed.empty() && below(5) < 2) {
            index.remove(
                changed.extract(std::next(changed.begin(), below(changed.size()))).value());
          } else {
            index.add(*changed.insert({below(3) - 1, below(200) - 100, ++next_id}).first);
          }
        }
        index.write(4);
        if (fails) throw std::runtime_error("rolled back");
      });
      model = changed;
    } catch (const std::runtime_error&) {
      REQUIRE(fails);
    }
    if (fails || below(30) == 0) index.forget();

    const Entry from{below(3) - 1, below(220) - 110, 0};
    const auto limit = static_cast<std::size_t>(1 + below(60));
    std::vector<Entry> expected;
    for (auto next = model.lower_bound(from);
         next != model.end() && next->owner == from.owner && expected.size() < limit; ++next) {
      expected.push_back(*next);
    }
    REQUIRE((index.scan(from, limit) == expected));

    const auto after = model.lower_bound({from.owner, from.sort + 1, 0});
    if (after == model.begin() || *std::prev(after) < from) continue;
    const std::vector<std::int64_t> ids =
        DeferredIndex::ids_down_from(*db, {from.owner, from.sort, next_id}, 1000);
    REQUIRE(std::ranges::count(ids, std::prev(after)->id) == 1);
    REQUIRE(index.highest_ids(from.owner, {from.sort}).at(0) >= std::prev(after)->id);
  }
  CHECK(model.size() > 10 * capacity);
  CHECK(query_integer(*db, "SELECT SUM(length(changes)) / 24 FROM deferred_index_log") <
        8 * capacity);
}

}  // namespace rota::store::testing
