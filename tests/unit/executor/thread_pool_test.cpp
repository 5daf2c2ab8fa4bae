#include "executor/thread_pool.hpp"

#include <atomic>
#include <latch>

#include "tests/support/catch.hpp"

namespace rota::executor {

TEST_CASE("tasks that block one another all get a thread") {
  std::latch together(100);
  std::atomic<int> done = 0;
  {
    ThreadPool pool;
    for (int task = 0; task < 100; ++task) {
      REQUIRE(pool.submit([&] {
        together.arrive_and_wait();
        ++done;
      }));
    }
    for (int task = 0; task < 10'000; ++task) pool.submit([&done] { ++done; });
  }
  CHECK(done == 10'100);
}

}  // namespace rota::executor
