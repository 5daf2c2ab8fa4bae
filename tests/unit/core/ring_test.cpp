#include "scheduler/core/ring.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numeric>
#include <random>

#include "scheduler/core/assignment.hpp"
#include "scheduler/core/codec.hpp"
#include "tests/support/catch.hpp"

namespace rota {
namespace {

constexpr std::array ring_schemes{RingScheme::balanced, RingScheme::xxl_job, RingScheme::dubbo,
                                  RingScheme::fnv1};

std::vector<RingMember> workers(int count, std::string_view prefix = "worker-") {
  std::vector<RingMember> members;
  for (int i = 1; i <= count; ++i) members.push_back({fmt::format("{}{}", prefix, i)});
  return members;
}

std::string owner_name(const Ring& ring, int key, const Ring::Accept& accept = {}) {
  return ring.members()[ring.owner(std::to_string(key), accept).value()].name;
}

std::vector<int> key_counts(const Ring& ring, int keys) {
  std::vector<int> counts(ring.members().size());
  for (int key = 1; key <= keys; ++key) ++counts[ring.owner(std::to_string(key)).value()];
  return counts;
}

/// Calls `check` with seeded sets of 2 to 12 members of mixed weights, for each scheme.
void for_random_rings(const std::function<void(RingSpec, std::vector<RingMember>)>& check) {
  std::mt19937 random(7);
  for (int round = 0; round < 24; ++round) {
    auto members = workers(2 + static_cast<int>(random() % 11), fmt::format("{:x}-", random()));
    for (RingMember& member : members) member.weight = random() % 4 == 0 ? 2 : 1;
    std::shuffle(members.begin(), members.end(), random);
    INFO("round " << round);
    check({ring_schemes[round % ring_schemes.size()]}, members);
  }
}

TEST_CASE("the compatible schemes give the owners of the vectors") {
  std::ifstream file(ROTA_TESTS_DIR "/vectors/ring.jsonl");
  int rows = 0;
  for (std::string line; std::getline(file, line); ++rows) {
    JsonDocument document;
    const JsonValue row = document.parse(line);
    std::vector<RingMember> members;
    row.at("members").each_item([&](JsonValue name) { members.push_back({name.text()}); });
    const Ring ring(read_ring(row.at("ring")), members);
    JsonWriter owners;
    owners.begin_array();
    row.at("keys").each_item(
        [&](JsonValue key) { owners.value(ring.members()[ring.owner(key.view()).value()].name); });
    CHECK(owners.end_array().take() == row.at("owners").dump());
  }
  CHECK(rows == 3);
}

TEST_CASE("the balanced scheme's owners never change, since that would move users' jobs") {
  const Ring ring({}, workers(9, ""));
  std::string owners;
  for (int key = 1; key <= 30; ++key) owners += owner_name(ring, key);
  CHECK(owners == "338931268917511269726692888515");
}

TEST_CASE("balance: the busiest member's share is close to the mean") {
  for (const auto* prefix : {"worker-", "10.0.0.", ""}) {
    CHECK(std::ranges::max(Ring({}, workers(10, prefix)).shares()) * 10 < 1.015);
    CHECK(std::ranges::max(Ring({}, workers(100, prefix)).shares()) * 100 < 1.015);
  }
}

TEST_CASE("balance: short keys are spread as evenly as chance allows") {
  double busiest = 0;
  for (int set = 0; set < 20; ++set) {
    busiest += std::ranges::max(key_counts(Ring({}, workers(10, fmt::format("{}-", set))), 1000));
  }
  CHECK(busiest / 20 < 120);  // A perfect hash gives 116.
}

TEST_CASE("shares predict where keys go, and follow the weights") {
  constexpr int keys = 30'000;
  for (const RingScheme scheme : ring_schemes) {
    const Ring ring({scheme, 3}, {{"a", 1}, {"b", 2}, {"c", 5}});
    const std::vector<double> shares = ring.shares();
    const std::vector<int> counts = key_counts(ring, keys);
    CHECK(std::abs(std::accumulate(shares.begin(), shares.end(), -1.0)) < 1e-9);
    for (std::size_t i = 0; i < 3; ++i) CHECK(std::abs(counts[i] - shares[i] * keys) < 350);
  }
  CHECK(std::abs(Ring({}, {{"a", 1}, {"b", 3}}).shares()[1] - 0.75) < 0.01);
}

TEST_CASE("monotonicity and load: two views disagree only on the odd member's keys") {
  for_random_rings([](RingSpec spec, std::vector<RingMember> members) {
    const Ring with(spec, members);
    const std::string odd = members.back().name;
    members.pop_back();
    const Ring without(spec, members);
    for (int key = 0; key < 300; ++key) {
      if (owner_name(with, key) != odd) REQUIRE(owner_name(with, key) == owner_name(without, key));
    }
  });
}

TEST_CASE("spread: owners depend on the set of members, not on their order or history") {
  for_random_rings([](RingSpec spec, std::vector<RingMember> members) {
    const Ring fresh(spec, members);
    Ring changed(spec, {{"!gone"}, {members[0].name, 3}, members[1], {"zz"}});
    std::ranges::reverse(members);
    changed.set_members(members);
    REQUIRE(changed.point_count() == fresh.point_count());
    for (int key = 0; key < 300; ++key) REQUIRE(owner_name(changed, key) == owner_name(fresh, key));
  });
}

TEST_CASE("a filter gives the owner that a ring of the accepted members would") {
  for_random_rings([](RingSpec spec, const std::vector<RingMember>& members) {
    const Ring whole(spec, members);
    const std::vector<RingMember> some(members.begin(), members.begin() + 1 + members.size() / 3);
    const Ring part(spec, some);
    const auto accept = [&](std::size_t i) { return std::ranges::count(some, whole.members()[i]); };
    for (int key = 0; key < 200; ++key) {
      REQUIRE(owner_name(whole, key, accept) == owner_name(part, key));
    }
    CHECK_FALSE(whole.owner("1", [](std::size_t) { return false; }));
  });
  CHECK_FALSE(Ring().owner("1"));
}

TEST_CASE("a heavy ring is thinned, and its owners still depend on its members alone") {
  const auto heavy = [](int count) {
    std::vector<RingMember> members = workers(count);
    for (RingMember& member : members) member.weight = 64;
    return members;
  };
  CHECK(points_per_weight({}, heavy(32)) == 512);
  CHECK(points_per_weight({}, heavy(33)) == 256);
  CHECK(points_per_weight({RingScheme::xxl_job}, workers(10'000)) == 100);
  CHECK(points_per_weight({.virtual_nodes = max_virtual_nodes}, heavy(10'000)) == 1);

  Ring ring({}, heavy(1000));
  CHECK(ring.point_count() == 1000 * 64 * 16);
  CHECK(std::ranges::max(ring.shares()) * 1000 < 1.02);
  ring.set_members(heavy(2));
  const Ring fresh({}, heavy(2));
  REQUIRE(ring.point_count() == fresh.point_count());
  for (int key = 0; key < 300; ++key) REQUIRE(owner_name(ring, key) == owner_name(fresh, key));
}

TEST_CASE("no avalanche: a leaver's keys scatter over all survivors") {
  const Ring ring({}, workers(10));
  std::vector<int> gained(10);
  for (int key = 0; key < 30'000; ++key) {
    const std::string text = std::to_string(key);
    if (ring.owner(text) == 0U) ++gained[*ring.owner(text, [](std::size_t i) { return i > 0; })];
  }
  const auto [least, most] = std::minmax_element(gained.begin() + 1, gained.end());
  CHECK(*least > 250);
  CHECK(*most < 420);
}

TEST_CASE("a key is drawn just before the point that owns it") {
  const Ring ring({RingScheme::balanced, 8}, workers(4));
  const std::vector<RingPoint> points = ring.picture(100);
  REQUIRE(points.size() == 32);
  for (int key = 0; key < 200; ++key) {
    const KeyPlace place = ring.place(std::to_string(key)).value();
    const auto next = std::ranges::lower_bound(points, place.position, {}, &RingPoint::position);
    const RingPoint& point = next == points.end() ? points.front() : *next;
    CHECK(point.position == place.point.position);
    CHECK(point.member == place.point.member);
  }
  const std::vector<RingPoint> sample = Ring({}, workers(4)).picture(100);
  CHECK(sample.size() > 90);
  CHECK(sample.size() <= 100);
  CHECK(std::ranges::is_sorted(sample, {}, &RingPoint::position));
}

/// Executors worker-1 and so on, the first two of which have a GPU, and jobs to give them.
struct Fleet {
  explicit Fleet(int size) : executors(size) {
    for (int i = 0; i < size; ++i) {
      executors[i].id = fmt::format("worker-{}", i + 1);
      executors[i].profile.edit().tasks = {TaskKind::command};
      if (i < 2) executors[i].profile.edit().labels = {{"gpu", "yes"}};
      routable.push_back(&executors[i]);
    }
  }

  void add_jobs(int count, const TextMap& labels = {}) {
    auto spec = std::make_shared<JobSpec>();
    spec->options.edit().executor_labels = labels;
    while (count-- > 0) jobs.push_back({.id = static_cast<JobId>(jobs.size()) + 1, .spec = spec});
  }

  /// The number of jobs on each executor, and last those that have none.
  std::vector<int> loads(std::optional<double> factor) const {
    const Ring ring({.max_load_factor = factor}, workers(static_cast<int>(executors.size())));
    std::vector<int> counts(executors.size() + 1);
    for (const auto owner : assign(ring, routable, jobs))
      ++counts[owner.value_or(executors.size())];
    return counts;
  }

  std::vector<Executor> executors;
  std::vector<const Executor*> routable;
  std::vector<Job> jobs;
};

TEST_CASE("max_load_factor caps every executor") {
  Fleet fleet(5);
  fleet.add_jobs(100);
  CHECK(std::ranges::max(fleet.loads({})) > 22);
  CHECK(std::ranges::max(fleet.loads(1.1)) == 22);
  CHECK(fleet.loads(1) == std::vector{20, 20, 20, 20, 20, 0});
  CHECK(fleet.loads(100) == fleet.loads({}));
  fleet.routable[2] = nullptr;
  CHECK(fleet.loads(1) == std::vector{25, 25, 0, 25, 25, 0});
}

TEST_CASE("max_load_factor shares a labelled job among the executors that can run it") {
  Fleet fleet(4);
  fleet.add_jobs(40);
  fleet.add_jobs(40, {{"gpu", "yes"}});
  fleet.add_jobs(7, {{"id", "worker-4"}});
  fleet.add_jobs(3, {{"gpu", "two"}});
  CHECK(fleet.loads(1) == std::vector{30, 30, 10, 17, 3});
}

TEST_CASE("an executor that lists its users gets no process of another") {
  Executor executor;
  executor.profile = ExecutorProfile{.tasks = {TaskKind::command}};
  JobSpec spec{.task = CommandTask{"true"}};
  const std::string needs_without_user = needs_of(spec);
  spec.options.edit().user = "ann";
  CHECK(can_run(executor, spec));
  executor.profile.edit().users = std::vector<std::string>{"bob"};
  CHECK_FALSE(can_run(executor, spec));
  const std::string needs_of_ann = needs_of(spec);
  spec.options.edit().user = "bob";
  CHECK(can_run(executor, spec));
  CHECK((needs_of(spec) != needs_of_ann && needs_of(spec) != needs_without_user));
}

TEST_CASE("an executor can run what its profile offers") {
  Executor executor;
  const auto runs = [&](const Task& task) { return can_run(executor, {.task = task}); };
  CHECK_FALSE(runs(CommandTask{}));
  executor.profile =
      ExecutorProfile{.tasks = {TaskKind::script}, .handlers = {"a"}, .inline_handlers = {"b"}};
  CHECK(runs(ScriptTask{"", "python3"}));
  CHECK_FALSE(runs(ScriptTask{"", "groovy"}));
  CHECK_FALSE(runs(HttpTask{std::make_shared<HttpTask::Request>()}));
  CHECK((runs(HandlerTask{"a"}) && runs(HandlerTask{"b"})));
  CHECK_FALSE(runs(HandlerTask{"c"}));
  executor.profile.edit().interpreters = {"groovy"};
  executor.profile.edit().handlers = {"*"};
  CHECK((runs(ScriptTask{"", "groovy"}) && runs(HandlerTask{"c"})));
  CHECK_FALSE(runs(ScriptTask{"", "python3"}));
}

}  // namespace
}  // namespace rota
