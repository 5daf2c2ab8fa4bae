#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace rota {

// An enum gets its public names from a constexpr `names_of(Enum)` beside it, which returns an
// array in the order of the enumerators.

template <class Enum>
constexpr std::string_view name_of(Enum value) {
  return names_of(Enum{})[static_cast<std::size_t>(value)];
}

template <class Enum>
constexpr std::optional<Enum> from_name(std::string_view name) {
  const auto names = names_of(Enum{});
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

/// "a, b, c", for error messages.
template <class Enum>
std::string list_names() {
  std::string list;
  for (const std::string_view name : names_of(Enum{})) {
    list.append(list.empty() ? "" : ", ").append(name);
  }
  return list;
}

}  // namespace rota
