#include "executor/outbox.hpp"

#include <fstream>

#include "tests/support/catch.hpp"
#include "tests/unit/executor/support.hpp"

namespace rota::executor {
namespace {

std::shared_ptr<RunLog> watch_log(Outbox& outbox, Spool& spool, RunId run, std::string_view text) {
  auto log = std::make_shared<RunLog>(spool, run, std::vector<std::string>());
  log->append(text);
  outbox.watch(run, log);
  return log;
}

Report next_report(Outbox& outbox, std::size_t max_bytes = 1 << 20) {
  Report report;
  outbox.prepare(report, {max_bytes, max_bytes});
  return report;
}

std::vector<RunId> held_by(const Outbox& outbox) {
  std::vector<RunId> runs;
  outbox.list_results(runs);
  return runs;
}

}  // namespace

TEST_CASE("a result is held until its report is confirmed") {
  TemporarySpool spool;
  Outbox outbox(spool);
  outbox.add({.run = 1});
  CHECK(next_report(outbox).results.size() == 1);
  CHECK(next_report(outbox).results.size() == 1);
  outbox.add({.run = 2});
  CHECK(held_by(outbox) == std::vector<RunId>{1, 2});
  outbox.confirm();
  CHECK(held_by(outbox) == std::vector<RunId>{2});
}

TEST_CASE("a long log delays its own result and no other") {
  TemporarySpool spool;
  Outbox outbox(spool);
  watch_log(outbox, spool, 1, std::string(200'000, 'x'));
  watch_log(outbox, spool, 2, "short");
  for (const RunId run : {1, 2, 3}) outbox.add({.run = run});

  std::size_t received = next_report(outbox, 64'000).logs.at(0).text.size();
  outbox.confirm();
  CHECK(held_by(outbox) == std::vector<RunId>{1});
  while (outbox.has_results()) {
    const Report report = next_report(outbox, 64'000);
    received += report.logs.at(0).text.size();
    CHECK(report.results.size() == (received == 200'000 ? 1 : 0));
    outbox.confirm();
  }
}

TEST_CASE("the next incarnation delivers what was saved") {
  TemporarySpool spool;
  {
    Outbox outbox(spool);
    outbox.start_over("one");
    const auto log = watch_log(outbox, spool, 1, "sent ");
    next_report(outbox);
    outbox.confirm();
    log->append("unsent");
    outbox.add({.run = 1, .outcome = Outcome::failed, .exit_code = 3});
    outbox.save();
    outbox.add({.run = 2, .outcome = Outcome::refused});
    outbox.add({.run = 3, .output = "data"});
    watch_log(outbox, spool, 4, "still running")->save();
    outbox.save();
    std::ofstream(spool.folder / "results.jsonl", std::ios::app) << "\n{\"group\":\"cut sho";
  }
  Outbox outbox(spool);
  const Report report = next_report(outbox);
  CHECK(report.installation == "one");
  REQUIRE(held_by(outbox) == std::vector<RunId>{3, 1, 4});
  CHECK(report.results.at(0).output == "data");
  CHECK(report.results.at(1).exit_code == 3);
  CHECK(report.results.at(2).outcome == Outcome::lost);
  CHECK(report.logs.at(0).offset == 5);
  CHECK(report.logs.at(0).text == "unsent");

  outbox.confirm();
  CHECK_FALSE(Outbox(spool).has_results());
}

TEST_CASE("another installation gets nothing of the last one's") {
  TemporarySpool spool;
  Outbox outbox(spool);
  outbox.start_over("one");
  const auto log = watch_log(outbox, spool, 1, "old");
  outbox.add({.run = 2});
  outbox.save();
  outbox.start_over("two");
  log->append(std::string(1 << 20, 'x'));
  CHECK_FALSE(outbox.has_results());
  const Outbox next(spool);
  CHECK(next.installation() == "two");
  CHECK_FALSE(next.has_results());
}

}  // namespace rota::executor
