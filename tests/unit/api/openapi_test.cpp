#include "scheduler/api/openapi.hpp"

#include <stdexcept>

#include "scheduler/api/routes/routes.hpp"
#include "tests/support/catch.hpp"

namespace rota::api {

TEST_CASE("the routes and their description must agree") {
  Routes routes = all_routes();
  SECTION("as they do") { CHECK_NOTHROW(openapi_document(routes)); }
  SECTION("a route that is not described") {
    routes.push_back({"GET", "/hidden", anyone});
    CHECK_THROWS_AS(openapi_document(routes), std::logic_error);
  }
  SECTION("an operation that is not served") {
    routes.pop_back();
    CHECK_THROWS_AS(openapi_document(routes), std::logic_error);
  }
  SECTION("a parameter that is not described") {
    routes.back().parameters.emplace_back("hidden");
    CHECK_THROWS_AS(openapi_document(routes), std::logic_error);
  }
}

}  // namespace rota::api
