#include "scheduler/runtime/workers.hpp"

#include <atomic>
#include <future>
#include <latch>

#include "common/error.hpp"
#include "tests/support/catch.hpp"

namespace rota {

TEST_CASE("workers refuse what their queue cannot hold, and do the rest") {
  std::promise<void> began;
  std::promise<void> go_on;
  std::promise<void> done;
  Workers workers(1, 1);
  workers.post([&] {
    began.set_value();
    go_on.get_future().wait();
  });
  began.get_future().wait();
  workers.post([&] { done.set_value(); });
  CHECK_THROWS_AS(workers.post([] {}), Error);
  go_on.set_value();
  done.get_future().wait();
}

TEST_CASE("one caller takes neither every worker nor another's place in the queue") {
  std::atomic<int> begun = 0;
  std::latch busy(2);
  std::latch go_on(1);
  std::promise<int> begun_before_other;
  Workers workers(3, 2);
  const auto slow = [&] {
    if (++begun <= 2) busy.count_down();
    go_on.wait();
  };
  for (int i = 0; i < 2; ++i) workers.post(slow, "heavy");
  busy.wait();
  for (int i = 0; i < 2; ++i) workers.post(slow, "heavy");
  CHECK_THROWS_AS(workers.post(slow, "heavy"), Error);
  workers.post([&] { begun_before_other.set_value(begun); }, "light");
  auto other = begun_before_other.get_future();
  CHECK(
      (other.wait_for(std::chrono::seconds(20)) == std::future_status::ready && other.get() == 2));
  go_on.count_down();
}

TEST_CASE("callers take turns, and work that nobody wants any more is dropped") {
  std::latch began(1);
  std::latch go_on(1);
  std::latch done(1);
  std::atomic<bool> first_gone = false;
  std::atomic<bool> second_gone = false;
  std::string order;
  Workers workers(1, 3);
  workers.post([&] { began.count_down(), go_on.wait(); }, "a");
  began.wait();
  workers.post([&] { order += "first "; }, "a", [&] { return first_gone.load(); });
  workers.post([&] { order += "second "; }, "a", [&] { return second_gone.load(); });
  workers.post([&] { order += "third "; }, "a", [] { return false; });
  first_gone = true;
  CHECK_NOTHROW(workers.post([&] { done.count_down(); }, "a"));
  second_gone = true;
  workers.post([&] { order += "other "; }, "b");
  go_on.count_down();
  done.wait();
  // Dropping the second was a turn of its caller.
  CHECK(order == "other third ");
}

}  // namespace rota
