#include "scheduler/runtime/workers.hpp"

#include <future>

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

}  // namespace rota
