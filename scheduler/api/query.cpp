#include "scheduler/api/query.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "common/phrases.hpp"

namespace rota::api {
namespace {

template <class Value>
std::optional<Value> parse_parameter(const std::optional<std::string>& text, std::string_view name,
                                     Value (*parse)(std::string_view)) {
  if (!text) return std::nullopt;
  try {
    return parse(*text);
  } catch (const Error& error) {
    throw error.within(std::string(name));
  }
}

bool parse_boolean(std::string_view text) {
  if (text == "true" || text == "1") return true;
  if (text == "false" || text == "0") return false;
  throw Error(Cause::invalid, phrases::not_boolean());
}

}  // namespace

std::int64_t parse_integer(std::string_view text, std::string_view field, std::int64_t min,
                           std::int64_t max) {
  std::int64_t number = 0;
  const char* const end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, number);
  if (parsed.ec == std::errc{} && parsed.ptr == end && number >= min && number <= max)
    return number;
  throw Error(Cause::invalid,
              max == no_maximum ? Phrase("not_a_whole_number_from",
                                         "must be a whole number of at least {min}", min)
                                : Phrase("not_a_whole_number_between",
                                         "must be a whole number from {min} to {max}", min, max),
              std::string(field));
}

void Query::allow_only(const std::vector<std::string_view>& names) const {
  for (const auto& field : fields_) {
    if (field.first.empty() || std::find(names.begin(), names.end(), field.first) != names.end()) {
      continue;
    }
    throw Error(Cause::invalid,
                names.empty() ? Phrase("no_parameters_taken", "this call takes no query parameters")
                              : Phrase("unknown_parameter", "unknown parameter; use {known}",
                                       fmt::join(names, ", ")),
                field.first);
  }
}

std::optional<std::string> Query::text(std::string_view name) const {
  std::vector<std::string> values = all(name);
  if (values.empty()) return std::nullopt;
  if (values.size() > 1)
    throw Error(Cause::invalid, Phrase("parameter_repeated", "may be given only once"),
                std::string(name));
  return std::move(values.front());
}

std::vector<std::string> Query::all(std::string_view name) const {
  std::vector<std::string> values;
  for (const auto& [key, value] : fields_) {
    if (key == name && !value.empty()) values.push_back(value);
  }
  return values;
}

std::vector<std::string> Query::words(std::string_view name) const {
  std::vector<std::string> words;
  for (const std::string& value : all(name)) {
    std::istringstream list(value);
    for (std::string word; std::getline(list, word, ',');) words.push_back(word);
  }
  return words;
}

std::optional<std::int64_t> Query::integer(std::string_view name, std::int64_t min,
                                           std::int64_t max) const {
  const auto value = text(name);
  return value ? std::optional(parse_integer(*value, name, min, max)) : std::nullopt;
}

std::optional<bool> Query::boolean(std::string_view name) const {
  return parse_parameter(text(name), name, parse_boolean);
}

std::optional<Time> Query::time(std::string_view name) const {
  return parse_parameter(text(name), name, parse_time);
}

std::optional<Duration> Query::duration(std::string_view name) const {
  return parse_parameter(text(name), name, parse_duration);
}

store::Paging Query::paging() const {
  return {static_cast<std::size_t>(integer("limit", 1, 1000).value_or(100)),
          text("cursor").value_or("")};
}

}  // namespace rota::api
