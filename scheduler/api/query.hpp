#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/http/message.hpp"
#include "common/names.hpp"
#include "common/phrases.hpp"
#include "scheduler/store/queries.hpp"

namespace rota::api {

inline constexpr std::int64_t no_maximum = std::numeric_limits<std::int64_t>::max();

/// Reads a decimal number, or throws an Error for `field`.
std::int64_t parse_integer(std::string_view text, std::string_view field, std::int64_t min = 0,
                           std::int64_t max = no_maximum);

/// A request's query parameters. An empty one counts as absent, and a bad one throws an Error that
/// names it.
class Query {
 public:
  explicit Query(const http::Fields& fields) : fields_(fields) {}

  /// Refuses any other parameter.
  void allow_only(const std::vector<std::string_view>& names) const;

  std::optional<std::string> text(std::string_view name) const;
  /// Every value of a parameter that may be repeated.
  std::vector<std::string> all(std::string_view name) const;
  std::optional<std::int64_t> integer(std::string_view name, std::int64_t min = 0,
                                      std::int64_t max = no_maximum) const;
  std::optional<bool> boolean(std::string_view name) const;
  std::optional<Time> time(std::string_view name) const;
  std::optional<Duration> duration(std::string_view name) const;
  /// `limit` and `cursor`.
  store::Paging paging() const;

  template <class Enum>
  std::optional<Enum> choice(std::string_view name) const {
    const auto value = text(name);
    return value ? std::optional(chosen<Enum>(*value, name)) : std::nullopt;
  }

  /// Repeated, or separated by commas.
  template <class Enum>
  std::vector<Enum> choices(std::string_view name) const {
    std::vector<Enum> values;
    for (const std::string& word : words(name)) values.push_back(chosen<Enum>(word, name));
    return values;
  }

  template <class Enum>
  static Enum chosen(std::string_view word, std::string_view name) {
    if (const auto value = from_name<Enum>(word)) return *value;
    throw Error(Cause::invalid, phrases::not_a_choice(list_names<Enum>()), std::string(name));
  }

 private:
  std::vector<std::string> words(std::string_view name) const;

  const http::Fields& fields_;
};

}  // namespace rota::api
