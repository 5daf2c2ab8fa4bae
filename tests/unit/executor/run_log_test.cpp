#include "executor/run_log.hpp"

#include <random>

#include "common/json_writer.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/executor/support.hpp"

namespace rota::executor {
namespace {

void take_piece(RunLog& log, std::string& received, std::size_t max_bytes) {
  const LogChunk chunk = log.peek(max_bytes);
  REQUIRE(chunk.offset == std::ssize(received));
  REQUIRE(valid_utf8(chunk.text) == chunk.text);
  received += chunk.text;
  log.confirm(std::ssize(received));
}

std::string take_log(RunLog& log, std::string received = {}) {
  while (!log.delivered()) take_piece(log, received, 1000);
  return received;
}

}  // namespace

TEST_CASE("a log arrives whole, however writing, spilling and delivery interleave") {
  TemporarySpool spool;
  spool.max_memory_bytes = 300;
  std::string text;
  for (int line = 0; line < 3000; ++line) text += "行 " + std::to_string(line) + " é\n";

  std::mt19937 random(11);
  RunLog log(spool, 1, {});
  std::string received;
  for (std::size_t at = 0, size = 0; at < text.size(); at += size) {
    size = 1 + random() % 200;
    log.append(std::string_view(text).substr(at, size));
    REQUIRE(spool.memory_bytes <= spool.max_memory_bytes);
    if (random() % 3 == 0) take_piece(log, received, 4 + random() % 600);
  }
  log.close();
  CHECK(take_log(log, received) == text);
  CHECK(spool.disk_bytes == 0);
  CHECK(spool.memory_bytes == 0);
  CHECK(std::filesystem::is_empty(spool.folder));
}

TEST_CASE("a log past its cap keeps the head and the tail, and says so") {
  TemporarySpool spool;
  spool.max_run_bytes = 2000;
  spool.tail_bytes = 100;
  RunLog log(spool, 1, {"secret"});
  log.append("first\n");
  for (int piece = 0; piece < 100; ++piece) log.append(std::string(1000, piece % 2 ? '\0' : 'x'));
  log.append("\nlast secret\n\n");
  log.close();

  const std::string text = take_log(log);
  CHECK(text.size() <= 2000);
  CHECK(text.starts_with("first\n"));
  CHECK(text.find("bytes were cut here: the log reached its limit]\n") != std::string::npos);
  CHECK(text.ends_with("\nlast ***\n\n"));
  CHECK(log.last_line() == "last ***");
}

TEST_CASE("a log that ends within its tail is not cut") {
  TemporarySpool spool;
  spool.max_run_bytes = 2000;
  spool.tail_bytes = 500;
  RunLog log(spool, 1, {});
  log.append(std::string(1700, 'x'));
  log.close();
  CHECK(take_log(log) == std::string(1700, 'x'));
}

TEST_CASE("without room on disk, a log is cut instead of growing in memory") {
  TemporarySpool spool;
  spool.max_memory_bytes = 1000;
  spool.tail_bytes = 100;
  SECTION("the spool is full") { spool.max_disk_bytes = 5000; }
  SECTION("the disk fails") { std::filesystem::remove(spool.folder); }

  RunLog log(spool, 1, {});
  for (int piece = 0; piece < 1000; ++piece) log.append(std::string(100, 'x'));
  log.append("the end");
  log.close();
  CHECK(spool.memory_bytes < 1500);
  CHECK(spool.disk_bytes <= 5000);
  const std::string text = take_log(log);
  CHECK(text.find("had no room") != std::string::npos);
  CHECK(text.ends_with("the end"));
}

}  // namespace rota::executor
