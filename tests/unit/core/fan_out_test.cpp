#include "common/json_writer.hpp"
#include "scheduler/core/codec.hpp"
#include "scheduler/core/item_list.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/core/harness.hpp"

namespace rota::test {
namespace {

using Texts = std::vector<std::string>;

Texts items_in(std::string_view text, std::size_t piece_bytes = 1 << 20) {
  ItemList list;
  Texts items;
  do {
    const std::string_view piece = text.substr(0, piece_bytes);
    text.remove_prefix(piece.size());
    list.add(piece, text.empty());
    while (auto item = list.next()) items.push_back(std::move(*item));
  } while (!text.empty());
  REQUIRE(list.is_exhausted());
  return items;
}

TEST_CASE("a list is lines or a JSON array, however it was saved and wherever it is cut") {
  const std::size_t piece = GENERATE(3, 4, 7, 1000);
  CHECK(items_in("a\n b c \n\n \t\n$(d)", piece) == Texts{"a", " b c ", "$(d)"});
  CHECK(items_in("\xEF\xBB\xBF"
                 "a\r\n\r\nb\r\n",
                 piece) == Texts{"a", "b"});
  CHECK(items_in("\xEF\xBB\xBF\n [\"a,]\\\"\\n\", 1.50 , {\"k\": [1, \"}\"]},null, \"\"]\r\n",
                 piece) == Texts{"a,]\"\n", "1.50", R"({"k": [1, "}"]})", "null", ""});
  for (const char* empty : {"", "\n\n", "[]", " [ \n ] "}) CHECK(items_in(empty, piece).empty());
}

TEST_CASE("a malformed list names its cause") {
  CHECK_THROWS_WITH(items_in("[1, 2"), mentions("element 2, the text ends"));
  CHECK_THROWS_WITH(items_in("[1, 2,]"), mentions("element 3"));
  CHECK_THROWS_WITH(items_in("[1, two]"), mentions("element 2"));
  CHECK_THROWS_WITH(items_in("[1]\n[2]"), mentions("more text follows"));
  CHECK_THROWS_WITH(items_in(R"(["a\u0000"])"), mentions("NUL"));
  CHECK(items_in(std::string(max_item_bytes, 'x') + "\r\n", 1000).size() == 1);
  CHECK_THROWS_WITH(items_in("a\n" + std::string(max_item_bytes + 1, 'x'), 1000),
                    mentions("item 2 is longer"));
  std::string many;
  for (int i = 0; i < max_items_in_list; ++i) many += "x\n";
  CHECK(std::ssize(items_in(many)) == max_items_in_list);
  CHECK_THROWS_WITH(items_in(many + "x"), mentions("more than 1000000 items"));
}

/// `dump` lists items for `each`, whose outputs go to `gather`.
struct Pipeline : Harness {
  explicit Pipeline(std::string_view more = "", Settings settings = {})
      : Harness({"a"}, std::move(settings)),
        dump(add("", "dump")),
        each(add(fmt::format(R"("after": ["dump"], "for_each": "dump"{})", more), "each")),
        gather(add(R"("after": ["each"])", "gather")) {}

  RunId begin(std::string list) {
    const RunId flow = trigger(dump);
    finish(flow, Outcome::succeeded, std::move(list));
    return flow;
  }

  /// Finishes the runs that are going, and those that follow. An item's output is itself.
  void work_off(const std::set<std::string>& failing = {}) {
    for (; worked < starts.size(); ++worked) {
      const Start start = starts[worked];
      if (!start.item || store.runs.at(start.run).state != RunState::running) continue;
      finish(start.run, failing.contains(*start.item) ? Outcome::failed : Outcome::succeeded,
             *start.item);
    }
  }

  std::string items_started() const {
    std::string text;
    for (const Start& start : starts) text += start.item.value_or("");
    return text;
  }

  const FlowStep& step(RunId flow) const { return store.flows.at(flow).at(1); }
  std::string gathered() { return store.output_of(core().stored_inputs(last(gather)).at("each")); }

  JobId dump;
  JobId each;
  JobId gather;
  std::size_t worked = 0;
};

TEST_CASE_METHOD(Pipeline, "each item gets a run, and the next step their outputs in order") {
  const RunId flow = begin("a\nb\nc");
  REQUIRE(story(each) == "3 running");
  CHECK(starts.back().shard_index == 2);
  CHECK(starts.back().shard_total == 3);
  CHECK(starts.back().flow == flow);
  CHECK(starts.back().inputs.empty());
  for (const std::size_t i : {3, 1}) finish(starts[i].run, Outcome::succeeded, *starts[i].item);
  CHECK(story(gather).empty());
  restart();
  work_off();
  CHECK(gathered() == "a\nb\nc");
  CHECK(items_started() == "abc");
}

TEST_CASE_METHOD(Pipeline, "an empty list succeeds, and a malformed or missing one fails") {
  finish((begin(""), last(gather)));
  CHECK(story(each) + "; " + story(gather) == "succeeded; succeeded");
  CHECK_THAT(step(begin(R"(["a", b])")).message, mentions("element 2"));
  CHECK_THAT(run(trigger(each)).message, mentions("trigger that job instead"));
  CHECK(story(each) == "succeeded, 2 failed");
  CHECK(items_started().empty());
}

TEST_CASE("a rerun repeats only the items that did not succeed, through restarts") {
  Pipeline rota(R"(, "max_parallel": 2, "retry": {"max": 1, "backoff": "0s"})");
  const RunId flow = rota.begin("a\nb\nc\nd\ne\nf");
  CHECK(rota.story(rota.each) == "2 running");
  for (int round = 0; round < 9; ++round) {
    rota.work_off({"a", "c", "d", "f"});
    rota.pass(1ms);
  }
  CHECK(rota.step(flow).state == RunState::failed);
  CHECK_THAT(rota.step(flow).message, mentions("4 of 6 items"));
  CHECK(rota.alerts() == "failed");

  rota.starts.clear();
  rota.worked = 0;
  rota.restart();
  rota.rerun_flow(flow);
  rota.restart();
  rota.work_off();
  CHECK(rota.items_started() == "acdf");
  CHECK(rota.gathered() == "a\nb\nc\nd\ne\nf");
  CHECK(rota.step(flow).details->fan_out.counts[RunState::succeeded] == 6);
}

TEST_CASE("a cancelled fan-out goes on where it stopped, unless its list is made again") {
  Pipeline rota(R"(, "max_parallel": 1)");
  const RunId flow = rota.begin("a\nb\nc");
  rota.finish(rota.last(rota.each));
  rota.cancel(rota.last(rota.each));
  rota.finish(rota.last(rota.each), Outcome::cancelled);
  REQUIRE(rota.story(rota.each) == "succeeded, cancelled");
  rota.rerun(rota.last(rota.each));
  rota.work_off({"c"});
  CHECK(rota.items_started() == "abbc");
  rota.finish(rota.rerun(flow), Outcome::succeeded, "a\nz");
  CHECK(rota.items_started() == "abbca");
}

TEST_CASE("a long list stays in the store, and few of its runs are open at once") {
  Pipeline rota;
  std::string list;
  for (int i = 0; i < 2000; ++i) list += fmt::format("{}item-{}", i > 0 ? "\n" : "", i);
  const RunId flow = rota.begin(list);
  CHECK(rota.store.flows.at(flow).at(0).details->stored_output->bytes == std::ssize(list));
  CHECK(rota.story(rota.each) == "64 running, 64 pending:no_slot");
  rota.restart();
  rota.work_off();
  CHECK(rota.story(rota.each) == "2000 succeeded");
  CHECK(rota.gathered() == list);
}

TEST_CASE_METHOD(Pipeline, "an output whose pieces do not add up fails its run") {
  const RunId first = trigger(dump);
  core().report({.group = "g",
                 .id = "a",
                 .outputs = {{first, 0, "a\nb"}, {first, 2, "b\nc"}, {first, 9, "z"}},
                 .results = {{.run = first, .output_size = 10}}});
  sync();
  CHECK(run(first).message == "only 5 of the 10 bytes of its output arrived");
  CHECK(story(each) == "skipped:upstream");
}

TEST_CASE("a fan-out stops once its outputs are too large, and its rerun begins afresh") {
  Pipeline rota(R"(, "max_parallel": 1)");
  const RunId flow = rota.begin("a\nb\nc");
  for (int i = 0; i < 2; ++i)
    rota.finish(rota.last(rota.each), Outcome::succeeded, std::string(max_output_bytes / 2, 'x'));
  CHECK_THAT(rota.step(flow).message, mentions("come to more than"));
  rota.rerun_flow(flow);
  rota.work_off();
  CHECK(rota.items_started() == "ababc");
  CHECK(rota.gathered() == "a\nb\nc");
}

TEST_CASE("a pause holds a fan-out's items, and a restore ends it") {
  Pipeline rota(R"(, "max_parallel": 1)");
  const RunId flow = rota.begin("a\nb\nc");
  rota.pause(rota.each);
  rota.work_off();
  CHECK(rota.story(rota.each) == "succeeded, pending:paused");
  rota.pause(rota.each, false);
  CHECK(rota.items_started() == "ab");
  rota.restart(1h, true);
  rota.pass(1min);
  CHECK(rota.items_started() == "ab");
  CHECK(rota.step(flow).state == RunState::lost);
}

TEST_CASE("items hash on their text, and shards spread over whatever executors there are") {
  Pipeline rota;
  rota.join("b");
  const auto round = [&](const char* list) {
    rota.begin(list);
    rota.work_off();
    const std::string route = rota.route_taken(rota.each);
    return route.substr(route.size() - 8);
  };
  const std::string first = round("1\n2\n3\n4\n5\n6\n7\n8");
  CHECK(round("8\n7\n6\n5\n4\n3\n2\n1") == std::string(first.rbegin(), first.rend()));
  CHECK(std::set(first.begin(), first.end()).size() == 2);

  const JobId sharded = rota.add(R"("shards": 16)");
  rota.trigger(sharded);
  const std::string route = rota.route_taken(sharded);
  CHECK(rota.story(sharded) == "16 running");
  CHECK(std::set(route.begin(), route.end()).size() == 2);
}

TEST_CASE("an XXL-JOB executor gets shards one at a time, and no items") {
  Harness rota(no_executors);
  rota.join("x", 64, Protocol::xxl_job, {});
  const JobId job = rota.add(R"("shards": 3)");
  rota.trigger(job);
  for (int shard = 0; shard < 3; ++shard) {
    REQUIRE(std::ssize(rota.starts) == shard + 1);
    CHECK(rota.starts.back().shard_index == shard);
    rota.finish(rota.starts.back().run);
  }
  const JobId top = rota.add("", "top");
  const JobId each = rota.add(R"("after": ["top"], "for_each": "top")");
  rota.finish(rota.trigger(top), Outcome::succeeded, "a");
  CHECK_THAT(rota.run(rota.last(each)).message, mentions("for_each"));
}

TEST_CASE("a scheduled run of another job does not wait behind a whole fan-out") {
  Harness rota(no_executors);
  rota.join("a", 1);
  rota.add(R"("schedule": {"at": "2027-01-01T00:00:01Z"}, "shards": 1000)");
  const JobId other = rota.add(R"("schedule": {"at": "2027-01-01T00:00:02Z"})");
  rota.pass(3s);
  while (rota.starts.back().job != other) rota.finish(rota.starts.back().run);
  CHECK(rota.starts.size() < 100);
}

TEST_CASE("a broadcast's outputs are passed on whole, however many shards it has") {
  Texts ids;
  for (int i = 0; i < 20; ++i) ids.push_back(fmt::format("e{}", i));
  Harness rota(ids);
  rota.add(R"("route": "broadcast")", "top");
  const JobId next = rota.add(R"("after": ["top"])");
  rota.trigger(1);
  for (int i = 0; i < 20; ++i)
    rota.finish(rota.starts.at(i).run, Outcome::succeeded, std::string(4000, 'x'));
  CHECK(rota.store.output_of(rota.core().stored_inputs(rota.last(next)).at("top")).size() ==
        20 * 4001 - 1);
}

TEST_CASE("a fan-out's settings must fit together") {
  const auto refusal = [](std::string_view members) { Harness::draft("j", members); };
  CHECK_THROWS_WITH(refusal(R"("for_each": "a")"), mentions("that is in \"after\""));
  CHECK_THROWS_WITH(refusal(R"("after": ["a"], "for_each": "a", "shards": 2)"), mentions("shards"));
  CHECK_THROWS_WITH(refusal(R"("max_parallel": 2)"), mentions("needs for_each or shards"));
  CHECK_THROWS_WITH(refusal(R"("shards": 2, "route": "broadcast")"), mentions("broadcast"));
}

TEST_CASE_METHOD(Pipeline, "for_each follows its job through a rename") {
  core().replace_job(dump, draft("list", ""), {}, "ann");
  sync();
  JsonWriter json;
  write_job_members(json.begin_object(), *core().job(each).spec, JobForm::brief);
  CHECK_THAT(json.take(), mentions(R"("for_each":"list")"));
}

}  // namespace
}  // namespace rota::test
