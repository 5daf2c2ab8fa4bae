#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "scheduler/core/roles.hpp"

namespace rota::api {

class Call;

/// Who may call a route.
struct Access {
  enum class Scope : std::uint8_t {
    anyone,
    signed_in,
    /// The role in some group lets a call in. Its handler must then name the groups that it
    /// touches to Call::require(), or keep to Call::groups().
    group,
    /// The role in all groups.
    all,
  };

  Scope scope = Scope::all;
  Role role = Role::administrator;
};

inline constexpr Access anyone{Access::Scope::anyone, Role::viewer};
inline constexpr Access signed_in{Access::Scope::signed_in, Role::viewer};
inline constexpr Access group_viewer{Access::Scope::group, Role::viewer};
inline constexpr Access group_operator{Access::Scope::group, Role::operator_};
inline constexpr Access group_administrator{Access::Scope::group, Role::administrator};
inline constexpr Access administrator{Access::Scope::all, Role::administrator};

struct Endpoint {
  std::string_view method;
  /// Below /api/v1, as in the OpenAPI description: `/jobs/{id}/trigger`.
  std::string_view path;
  Access access;
  /// It may run on the loop, so it must not block: see Call. With a large body it runs on a worker.
  std::function<void(Call&)> handle;
  /// The query parameters that it takes. Any other is refused.
  std::vector<std::string_view> parameters;
  std::size_t max_body_bytes = 1 << 20;
  /// Such a call is given up when its caller has gone. A change is always seen through.
  bool only_reads = method == "GET";
};

/// A path without placeholders, such as `/jobs/apply`, never matches one like `/jobs/{id}`.
using Routes = std::vector<Endpoint>;

}  // namespace rota::api
