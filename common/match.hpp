#pragma once

#include <utility>
#include <variant>

namespace rota {

template <class... Cases>
struct Overloads : Cases... {
  using Cases::operator()...;
};

/// Calls the case that takes what the variant holds. There must be one for each alternative.
template <class Variant, class... Cases>
decltype(auto) match(const Variant& value, Cases... cases) {
  return std::visit(Overloads<Cases...>{std::move(cases)...}, value);
}

}  // namespace rota
