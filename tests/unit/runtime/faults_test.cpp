#include "scheduler/runtime/faults.hpp"

#include "tests/support/catch.hpp"

namespace rota {

TEST_CASE("reloads slow down while faults follow each other") {
  FaultyJobs faults;
  Tick now(1h);
  std::string pauses;
  for (int i = 0; i < 10; ++i) {
    const Duration pause = faults.note(0, now);
    pauses += format_duration(pause) + " ";
    now += pause + 1s;
  }
  CHECK(pauses == "0s 250ms 500ms 1s 2s 4s 8s 16s 30s 30s ");
  CHECK(faults.note(0, now + 1min) == 0ms);
  CHECK(faults.to_set_aside().empty());
}

TEST_CASE("a call that keeps failing is barred for longer, and bars no other") {
  FaultyCalls faults;
  const FaultyCalls::Source call(typeid(int), 1);
  const Tick start(1h);
  faults.bar(call, start);
  CHECK(faults.is_barred(call, start + 9s));
  CHECK_FALSE(faults.is_barred(call, start + 10s));
  CHECK_FALSE(faults.is_barred({typeid(int), 2}, start));
  CHECK_FALSE(faults.is_barred({typeid(bool), 1}, start));
  faults.bar(call, start + 10s);
  CHECK(faults.is_barred(call, start + 49s));
}

}  // namespace rota
