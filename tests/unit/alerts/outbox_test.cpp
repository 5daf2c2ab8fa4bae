#include "scheduler/alerts/outbox.hpp"

#include "tests/support/catch.hpp"

namespace rota::alerts {

TEST_CASE("a webhook's message never grows, and a list for people takes in what has come since") {
  const auto [kind, all, packed, combine, afresh, more] =
      GENERATE(table<Kind, int, int, bool, bool, int>({
          {Kind::webhook, 500, 0, true, false, 100},
          {Kind::webhook, 500, 1, true, false, 0},
          {Kind::webhook, 500, 100, true, false, 0},
          {Kind::webhook, 500, 101, true, true, 100},
          {Kind::email, 3, 0, false, false, 1},
          {Kind::email, 3, 1, false, false, 0},
          {Kind::slack, 500, 1, true, false, 499},
      }));
  CAPTURE(all, packed);
  const Packing packing = plan_packing(kind, {all, packed}, combine);
  CHECK(packing.afresh == afresh);
  CHECK(packing.more == more);
}

}  // namespace rota::alerts
