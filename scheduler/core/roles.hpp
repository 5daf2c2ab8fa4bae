#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/json_reader.hpp"

namespace rota {

/// Each role includes those before it.
enum class Role : std::uint8_t { viewer, operator_, administrator };
constexpr auto names_of(Role) {
  return std::to_array<std::string_view>({"viewer", "operator", "administrator"});
}

inline constexpr std::string_view all_groups = "*";

/// A role for each of some groups. The one for `all_groups` holds in every group.
class Roles {
 public:
  /// Reads {"billing": "operator", "*": "viewer"}. Throws Error.
  static Roles read(JsonValue json);
  static Roles parse(std::string_view json);
  static Roles administrator();

  std::string json() const;

  bool allow(Role role, std::string_view group) const;
  bool allow_somewhere(Role role) const;
  /// Absent means all groups.
  std::optional<std::vector<std::string>> groups_allowing(Role role) const;

 private:
  std::map<std::string, Role, std::less<>> by_group_;
};

}  // namespace rota
