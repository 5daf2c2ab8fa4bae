#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <map>
#include <utility>

#include "common/flags.hpp"

namespace rota::flags {
namespace {

[[noreturn]] void refuse_value(std::string_view text, std::string_view expected) {
  throw Error(Cause::invalid, fmt::format("\"{}\" is not {}", utf8_prefix(text, 80), expected));
}

template <class Number>
bool read_whole_text(std::string_view text, Number& number) {
  const char* const end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, number);
  return result.ec == std::errc() && result.ptr == end;
}

std::string folded(std::string_view text) {
  std::string lower;
  for (const unsigned char c : text) {
    if (c != ' ') lower += static_cast<char>(std::tolower(c));
  }
  return lower;
}

}  // namespace

std::int64_t parse_size(std::string_view text) {
  static const std::map<std::string, double> units = {
      {"", 1},      {"b", 1},        {"kb", 1e3},     {"mb", 1e6},     {"gb", 1e9},
      {"tb", 1e12}, {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}};
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto unit = units.find(folded(text.substr(digits)));
  double number = 0;
  if (unit == units.end() || !read_whole_text(text.substr(0, digits), number) ||
      number * unit->second > 0x1p60) {
    refuse_value(text, "a size such as 500MB or 2GiB");
  }
  return std::llround(number * unit->second);
}

Value value_of(std::string& target) {
  return {[&target](const std::string& text) { target = text; }, "TEXT", target};
}

Value value_of(std::filesystem::path& target) {
  return {[&target](const std::string& text) { target = text; }, "PATH", target.string()};
}

Value value_of(bool& target) {
  const auto store = [&target](const std::string& text) {
    const std::string word = folded(text);
    target = word == "true" || word == "1" || word == "yes" || word == "on";
    if (!target && word != "false" && word != "0" && word != "no" && word != "off") {
      refuse_value(text, "true or false");
    }
  };
  return {store, "", target ? "true" : "", Value::Arity::none};
}

Value value_of(double& target) {
  const auto store = [&target](const std::string& text) {
    if (!read_whole_text(text, target) || !std::isfinite(target)) refuse_value(text, "a number");
  };
  return {store, "NUMBER", target == 0 ? "" : fmt::to_string(target)};
}

Value value_of(Duration& target) {
  return {[&target](const std::string& text) { target = parse_duration(text); }, "DURATION",
          target == 0s ? "" : format_duration(target)};
}

Value value_of(std::vector<std::string>& target) {
  const auto store = [&target, first = true](const std::string& text) mutable {
    if (std::exchange(first, false)) target.clear();
    target.push_back(text);
  };
  return {store, "TEXT", fmt::to_string(fmt::join(target, ",")), Value::Arity::many};
}

Value value_of(TextMap& target) {
  const auto store = [&target](const std::string& text) {
    const std::size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos) refuse_value(text, "NAME=VALUE");
    set_value(target, text.substr(0, equals), text.substr(equals + 1));
  };
  return {store, "NAME=VALUE", "", Value::Arity::many};
}

Value at_least(Duration& target, Duration min) {
  Value value = value_of(target);
  value.store = [&target, min](const std::string& text) {
    target = parse_duration(text);
    if (target < min) refuse_value(text, format_duration(min) + " or longer");
  };
  return value;
}

Value size_in_bytes(std::int64_t& target) {
  const bool in_gibibytes = target % (1 << 30) == 0;
  return {[&target](const std::string& text) { target = parse_size(text); }, "SIZE",
          fmt::format("{}{}", static_cast<double>(target) / (in_gibibytes ? 0x1p30 : 0x1p20),
                      in_gibibytes ? "GiB" : "MiB")};
}

Value one_of(std::vector<std::string> choices, std::function<void(std::size_t)> store) {
  const auto choose = [choices, store = std::move(store)](const std::string& text) {
    const auto found = std::ranges::find(choices, folded(text));
    if (found == choices.end())
      refuse_value(text, fmt::format("one of {}", fmt::join(choices, ", ")));
    store(static_cast<std::size_t>(found - choices.begin()));
  };
  return {choose, "WORD", "", Value::Arity::one, std::move(choices)};
}

Value whole_number(std::int64_t min, std::int64_t max, std::int64_t shown_default,
                   std::function<void(std::int64_t)> store) {
  const auto read = [min, max, store = std::move(store)](const std::string& text) {
    std::int64_t number = 0;
    if (!read_whole_text(text, number) || number < min || number > max) {
      refuse_value(text, fmt::format("a whole number from {} to {}", min, max));
    }
    store(number);
  };
  return {read, "N", shown_default == 0 ? "" : std::to_string(shown_default)};
}

}  // namespace rota::flags
