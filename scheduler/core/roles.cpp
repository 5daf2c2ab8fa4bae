#include "scheduler/core/roles.hpp"

#include <algorithm>

#include "common/json_writer.hpp"
#include "common/phrases.hpp"

namespace rota {

Roles Roles::read(JsonValue json) {
  Roles roles;
  json.each_member([&](std::string_view group, JsonValue role) {
    if (group.empty() || group.size() > 255 || group.find('\0') != std::string_view::npos) {
      json.fail(Phrase("bad_role_group", "each key must be a group's name, or * for all groups"));
    }
    if (!roles.by_group_.emplace(group, role.choice<Role>()).second) role.fail(phrases::repeated());
  });
  return roles;
}

Roles Roles::parse(std::string_view json) {
  JsonDocument document;
  return read(document.parse(json));
}

Roles Roles::administrator() {
  Roles roles;
  roles.by_group_.emplace(all_groups, Role::administrator);
  return roles;
}

std::string Roles::json() const {
  JsonWriter json;
  json.begin_object();
  for (const auto& [group, role] : by_group_) json.field(group, role);
  return json.end_object().take();
}

bool Roles::allow(Role role, std::string_view group) const {
  const auto granted_in = [&](std::string_view name) {
    const auto found = by_group_.find(name);
    return found != by_group_.end() && found->second >= role;
  };
  return granted_in(all_groups) || granted_in(group);
}

bool Roles::allow_somewhere(Role role) const {
  return std::any_of(by_group_.begin(), by_group_.end(),
                     [&](const auto& grant) { return grant.second >= role; });
}

std::optional<std::vector<std::string>> Roles::groups_allowing(Role role) const {
  if (allow(role, all_groups)) return std::nullopt;
  std::vector<std::string> groups;
  for (const auto& [group, granted] : by_group_) {
    if (granted >= role) groups.push_back(group);
  }
  return groups;
}

}  // namespace rota
