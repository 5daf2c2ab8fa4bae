#include "scheduler/store/audit.hpp"

#include <filesystem>

#include "scheduler/store/maintenance.hpp"
#include "scheduler/store/sql.hpp"
#include "tests/support/catch.hpp"

namespace rota::store {

TEST_CASE("a million later entries remove a trigger from the audit log, and never a change") {
  const Options options{std::filesystem::temp_directory_path() / ("rota-" + random_token())};
  Store::open(options);
  write_directly(options, [](Connection& db) {
    const auto append = [&](const std::string& action, const std::string& actor,
                            std::size_t count) {
      append_audit(db, std::vector<AuditEntry>(count, {{action, "main"}, Time(), actor}));
    };
    const auto early = [&] { return list_audit(db, {.actor = "early"}, INT64_MAX, 1000).items; };
    append("job.update", "early", 3);
    append("job.trigger", "early", 70);
    CHECK(early().size() == 73);

    db.execute("UPDATE sqlite_sequence SET seq = 1000000 WHERE name = 'audit'");
    append("job.trigger", "late", 2000);
    REQUIRE(early().size() == 3);
    CHECK(early().front().action.name == "job.update");
    CHECK(list_audit(db, {.actor = "late"}, 1'000'101, 1000).items.size() == 100);
  });
  std::filesystem::remove_all(options.data);
}

}  // namespace rota::store
