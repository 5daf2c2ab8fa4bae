#include <fstream>

#include "executor/execution.hpp"
#include "executor/outbox.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/executor/support.hpp"

namespace rota::executor {
namespace {

std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

/// Runs a handler that publishes `text`, and leaves its result in the outbox.
void publish(Outbox& outbox, Spool& spool, Start start, std::string_view text) {
  Execution run(std::move(start), spool, false);
  Result result = run.perform([text](Execution& self) { Context(self).set_output(text); });
  outbox.add(std::move(result), run.take_large_output());
}

Start with_dependants(RunId run = 1) { return {.run = run, .max_output = max_output_bytes}; }

/// Takes reports as a scheduler would, through the wire.
struct Receiver {
  std::map<RunId, std::string> outputs;
  std::vector<Result> results;

  void take_one(Outbox& outbox, std::size_t max_bytes) {
    Report sent{.group = "g", .id = "a"};
    REQUIRE(outbox.prepare(sent, {max_bytes, max_bytes}));
    const Report report = decode_report(encode(sent));
    for (const OutputChunk& piece : report.outputs) {
      std::string& output = outputs[piece.run];
      REQUIRE(piece.offset <= std::ssize(output));
      REQUIRE(piece.text.size() <= max_bytes);
      output.replace(static_cast<std::size_t>(piece.offset), piece.text.size(), piece.text);
    }
    results.insert(results.end(), report.results.begin(), report.results.end());
  }

  Receiver& take_all(Outbox& outbox, std::size_t max_bytes = 50'000) {
    while (outbox.has_results()) {
      take_one(outbox, max_bytes);
      outbox.confirm();
    }
    return *this;
  }
};

std::vector<std::filesystem::path> output_files(const Spool& spool) {
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(spool.folder)) {
    if (RunOutput::is_its_file(entry.path())) files.push_back(entry.path());
  }
  return files;
}

}  // namespace

TEST_CASE("an output travels in its result up to 4,096 bytes, and in pieces beyond") {
  TemporarySpool spool;
  Outbox outbox(spool);
  publish(outbox, spool, with_dependants(1), std::string(4096, 'a'));
  publish(outbox, spool, with_dependants(2), std::string(4097, 'b'));
  CHECK(output_files(spool).empty());
  Receiver got;
  got.take_one(outbox, 50'000);
  REQUIRE(got.results.size() == 2);
  CHECK((got.results[0].output.size() == 4096 && got.results[0].output_size == 0));
  CHECK((got.results[1].output.empty() && got.results[1].output_size == 4097));
  CHECK(got.outputs == std::map<RunId, std::string>{{2, std::string(4097, 'b')}});
}

TEST_CASE("an output over its limit fails the run, and none of it is sent") {
  const auto verdict = [](std::size_t limit, const std::string& text) {
    TemporarySpool spool;
    Outbox outbox(spool);
    publish(outbox, spool, {.run = 1, .max_output = limit}, text);
    CHECK(output_files(spool).empty());
    Receiver got;
    const Result result = got.take_all(outbox).results.at(0);
    CHECK((result.outcome == Outcome::failed && result.output.empty() && got.outputs.empty()));
    return result.message;
  };
  CHECK(verdict(4096, std::string(4097, 'x')) ==
        "the task's output is longer than 4096 bytes; a job with dependants may publish 64 MiB");
  CHECK(verdict(1 << 20, std::string((1 << 20) + 1, 'x')) ==
        "the task's output is longer than 1 MiB");
  CHECK(verdict(400'000, std::string(100'001, '\xff')) ==
        "the task's output is longer than 400000 bytes");
}

TEST_CASE("pieces hold whole characters and no secret, whatever room the spool has") {
  TemporarySpool spool;
  spool.max_disk_bytes = GENERATE(0, 400'000, 1 << 30);
  Outbox outbox(spool);
  Start start = with_dependants();
  start.secret_env = {{"KEY", "hunter2"}};
  publish(outbox, spool, start, repeated("é密😀hunter2\n", 70'000));
  CHECK(spool.disk_bytes <= spool.max_disk_bytes);
  Receiver got;
  got.take_all(outbox, 10'007);
  CHECK((got.outputs[1] == repeated("é密😀***\n", 70'000)));
  CHECK(got.results.at(0).output_size == 13 * 70'000);
  CHECK((output_files(spool).empty() && spool.disk_bytes == 0));
}

TEST_CASE("a large output follows its log, and delays no other run") {
  TemporarySpool spool;
  Outbox outbox(spool);
  const auto log = std::make_shared<RunLog>(spool, 1, std::vector<std::string>());
  log->append(std::string(70'000, 'l'));
  outbox.watch(1, log);
  publish(outbox, spool, with_dependants(1), std::string(1'000'000, 'x'));
  publish(outbox, spool, with_dependants(2), std::string(5000, 'y'));
  publish(outbox, spool, with_dependants(3), "z");
  Receiver got;
  got.take_one(outbox, 50'000);
  outbox.confirm();
  CHECK(got.results.size() == 2);
  got.take_one(outbox, 50'000);  // Its answer is lost.
  got.take_all(outbox, 30'000);
  CHECK(log->delivered());
  CHECK((got.outputs[1] == std::string(1'000'000, 'x')));
  CHECK(got.results.size() == 3);
}

TEST_CASE("the next incarnation delivers a large output, or what is left of it") {
  TemporarySpool spool;
  const std::string text = repeated("partition-é\n", 50'000);
  {
    Outbox outbox(spool);
    outbox.start_over("one");
    publish(outbox, spool, with_dependants(), text);
    Receiver().take_one(outbox, 50'000);
    outbox.confirm();
  }
  const std::filesystem::path file = output_files(spool).at(0);
  std::ofstream(spool.folder / "half-written.output") << "of a run that had not ended";
  const std::string_view harm = GENERATE("none", "cut short", "zeroed");
  if (harm != "none") std::filesystem::resize_file(file, 120'000);
  if (harm == "zeroed") std::filesystem::resize_file(file, text.size());

  Outbox outbox(spool);
  Receiver got;
  REQUIRE(got.take_all(outbox).results.size() == 1);
  CHECK(got.results[0].output_size == std::ssize(text));
  CHECK(text.starts_with(got.outputs[1]));
  CHECK((got.outputs[1] == text) == (harm == "none"));
  CHECK(output_files(spool).empty());
  CHECK_FALSE(Outbox(spool).has_results());
}

TEST_CASE("an output is saved once the spool has room for it") {
  TemporarySpool spool;
  spool.max_disk_bytes = 1000;
  {
    Outbox outbox(spool);
    outbox.start_over("one");
    publish(outbox, spool, with_dependants(), std::string(5000, 'x'));
    CHECK_FALSE(outbox.save());
    spool.max_disk_bytes = 5000;
    CHECK(outbox.save());
  }
  Outbox outbox(spool);
  CHECK(Receiver().take_all(outbox).outputs[1] == std::string(5000, 'x'));
}

TEST_CASE("another installation gets no output of the last one's") {
  TemporarySpool spool;
  Outbox outbox(spool);
  outbox.start_over("one");
  publish(outbox, spool, with_dependants(), std::string(500'000, 'x'));
  outbox.start_over("two");
  CHECK((output_files(spool).empty() && spool.disk_bytes == 0 && !outbox.has_results()));
}

TEST_CASE("a handler knows its flow, its date and its item") {
  TemporarySpool spool;
  const Time due = parse_time("2027-02-28T23:30:00Z");
  Execution plain({.run = 1, .scheduled_at = due}, spool, false);
  const Context alone(plain);
  CHECK(alone.scheduled_date() == "2027-02-28");
  CHECK((alone.flow_id() == 0 && alone.flow_params().empty() && !alone.item()));

  Execution step({.run = 2,
                  .scheduled_at = due,
                  .scheduled_date = "2027-03-01",
                  .flow = 7,
                  .flow_params = "full",
                  .item = "",
                  .inputs = {{"dump", "eu"}}},
                 spool, false);
  const Context context(step);
  CHECK(context.scheduled_date() == "2027-03-01");
  CHECK((context.flow_id() == 7 && context.flow_params() == "full" && context.item() == ""));
  CHECK(context.inputs() == Pairs{{"dump", "eu"}});
}

}  // namespace rota::executor
