#include "scheduler/api/holidays/written_dates.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "common/text.hpp"

namespace rota::api::holidays {
namespace {

bool is_ascii_digit(char c) { return c >= '0' && c <= '9'; }
bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }

/// In capitals, and with ASCII for the digits, spaces and dashes of keyboards and word processors.
std::string in_plain_capitals(std::string_view line) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 11> plain{{{"\u00a0", " "},
                                                                                 {"\u202f", " "},
                                                                                 {"\u3000", " "},
                                                                                 {"\u200b", ""},
                                                                                 {"\ufeff", ""},
                                                                                 {"\u2010", "-"},
                                                                                 {"\u2011", "-"},
                                                                                 {"\u2212", "-"},
                                                                                 {"–", "-"},
                                                                                 {"—", "-"},
                                                                                 {"〜", "~"}}};
  std::string text;
  while (!line.empty()) {
    const auto* const known =
        std::ranges::find_if(plain, [&](const auto& pair) { return line.starts_with(pair.first); });
    // U+FF01 to U+FF5E are ASCII's characters at full width.
    const std::string_view wide = line.substr(0, 3);
    if (known != plain.end()) {
      text += known->second;
      line.remove_prefix(known->first.size());
    } else if (wide.size() == 3 && wide >= "\uff01" && wide <= "\uff5e") {
      text += static_cast<char>(0x20 + ((wide[1] & 1) << 6) + (wide[2] & 0x3f));
      line.remove_prefix(3);
    } else {
      text += line.front();
      line.remove_prefix(1);
    }
  }
  return in_capitals(std::move(text));
}

/// Each member takes what it names off the front and says whether it was there. After a `false`
/// the position is undefined, so alternatives are tried on copies.
struct Cursor {
  std::string_view rest;

  bool any_of(std::initializer_list<std::string_view> words) {
    const auto* const found =
        std::ranges::find_if(words, [&](std::string_view word) { return rest.starts_with(word); });
    if (found != words.end()) rest.remove_prefix(found->size());
    return found != words.end();
  }

  bool skip(std::string_view characters) {
    rest.remove_prefix(std::min(rest.find_first_not_of(characters), rest.size()));
    return true;
  }

  bool spaced(std::initializer_list<std::string_view> words) {
    return skip(" ") && any_of(words) && skip(" ");
  }

  bool number(int& value, std::size_t fewest, std::size_t most) {
    const std::string_view start = rest.substr(0, most + 1);
    const std::size_t size = std::ranges::find_if_not(start, is_ascii_digit) - start.begin();
    if (size < fewest || size > most) return false;
    value = std::stoi(std::string(rest.substr(0, size)));
    rest.remove_prefix(size);
    return true;
  }

  bool year(int& value) { return number(value, 4, 4); }
  bool small(int& value) { return number(value, 1, 2); }

  bool ordinal(int& value) {
    if (!small(value)) return false;
    any_of({"ST", "ND", "RD", "TH"});
    any_of({" OF"});
    return true;
  }

  bool month_name(int& month) {
    constexpr auto names = std::to_array<std::string_view>(
        {"JANUARY", "FEBRUARY", "MARCH", "APRIL", "MAY", "JUNE", "JULY", "AUGUST", "SEPTEMBER",
         "OCTOBER", "NOVEMBER", "DECEMBER"});
    const std::string_view word(rest.begin(), std::ranges::find_if_not(rest, is_capital));
    const auto* const found =
        std::ranges::find_if(names, [&](std::string_view name) { return name.starts_with(word); });
    if (word.size() < 3 || found == names.end()) return false;
    month = static_cast<int>(found - names.begin()) + 1;
    rest.remove_prefix(word.size());
    return true;
  }

  bool divider() { return any_of({"-", "/", ". ", "."}); }
  bool gap() { return skip(" -/.,"); }
  bool day_sign() { return skip(" ") && any_of({"日", "号", "號"}); }
  bool range_sign() {
    return spaced({"...", "..", "--", "-", "~", "/", "TO ", "THROUGH ", "UNTIL ", "至", "到"});
  }

  /// These two may be absent.
  void skip_time_of_day() {
    Cursor after = *this;
    int part = 0;
    if (!(after.any_of({"T", " "}) && after.small(part) && after.any_of({":"}))) return;
    after.skip("0123456789:");
    if (Cursor fraction = after; fraction.any_of({"."}) && fraction.number(part, 1, 9))
      after = fraction;
    Cursor offset = after;
    if (offset.any_of({"+", "-"}) && offset.small(part) && offset.any_of({":"}) &&
        offset.small(part)) {
      after = offset;
    }
    after.any_of({"Z", " AM", " PM"});
    *this = after;
  }

  void skip_weekday() {
    Cursor after = *this;
    if (!after.spaced({"("})) return;
    const std::string_view inside = after.rest.substr(0, after.rest.substr(0, 16).find(')'));
    if (after.any_of({"周", "週", "星期", "MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"}) &&
        inside.size() < 16) {
      rest.remove_prefix(std::min<std::size_t>(inside.end() + 1 - rest.begin(), rest.size()));
    }
  }
};

using Spelling = bool (*)(Cursor&, WrittenDate&);

constexpr auto whole_dates = std::to_array<Spelling>({
    // 2027-01-31, 2027/1/31
    [](Cursor& c, WrittenDate& d) {
      return c.year(d.year) && c.divider() && (c.small(d.month) || c.month_name(d.month)) &&
             c.divider() && c.small(d.day);
    },
    // 2027年1月31日
    [](Cursor& c, WrittenDate& d) {
      if (!(c.year(d.year) && c.spaced({"年"}) && c.small(d.month) && c.spaced({"月"}) &&
            c.small(d.day))) {
        return false;
      }
      if (Cursor after = c; after.day_sign()) c = after;
      return true;
    },
    // 20270131
    [](Cursor& c, WrittenDate& d) {
      int digits = 0;
      if (!c.number(digits, 8, 8)) return false;
      d = {digits / 10000, digits / 100 % 100, digits % 100};
      return d.year != 0;
    },
    // 31/01/2027, 1/31/2027
    [](Cursor& c, WrittenDate& d) {
      d.order = WrittenDate::Order::unknown;
      return c.small(d.month) && c.divider() && c.small(d.day) && c.divider() && c.year(d.year);
    },
    // 31 January 2027, 31-Jan-2027
    [](Cursor& c, WrittenDate& d) {
      return c.ordinal(d.day) && c.gap() && c.month_name(d.month) && c.gap() && c.year(d.year);
    },
    // January 31st, 2027
    [](Cursor& c, WrittenDate& d) {
      return c.month_name(d.month) && c.gap() && c.ordinal(d.day) && c.gap() && c.year(d.year);
    },
});

constexpr auto range_ends = std::to_array<Spelling>({
    [](Cursor& c, WrittenDate& d) {
      return c.small(d.month) && c.spaced({"月"}) && c.small(d.day) && c.day_sign();
    },
    [](Cursor& c, WrittenDate& d) { return c.small(d.day) && c.day_sign(); },
});

/// Passing over one of these would lose a day in silence.
constexpr auto fragments = std::to_array<Spelling>({
    [](Cursor& c, WrittenDate& d) { return c.small(d.day) && c.day_sign(); },
    [](Cursor& c, WrittenDate& d) {
      const bool found = c.small(d.month) && c.spaced({"月"}) && c.small(d.day);
      if (found) c.day_sign();
      return found;
    },
    // 10/8 and 1/2/27 as a whole cell, but not "9/11 Memorial"
    [](Cursor& c, WrittenDate& d) {
      if (!(c.number(d.month, 1, 4) && c.any_of({"-", "/"}) && c.small(d.day))) return false;
      if (Cursor third = c; third.any_of({"-", "/"}) && third.number(d.year, 1, 4)) c = third;
      Cursor after = c;
      return after.skip(" \"") && (after.rest.empty() || after.any_of({",", ";", "\t", "、"}));
    },
    // The start of "1-7 October 2027" and of "25 and 26 December 2027"
    [](Cursor& c, WrittenDate& d) {
      if (!c.ordinal(d.day)) return false;
      if (Cursor month = c; month.gap() && month.month_name(d.month)) c = month;
      return (Cursor(c).range_sign() ? c.range_sign() : c.spaced({"&", "AND "})) &&
             c.ordinal(d.day) && c.gap() && c.month_name(d.month);
    },
    // The start of "Dec 24 - Dec 26, 2027"
    [](Cursor& c, WrittenDate& d) {
      return c.month_name(d.month) && c.gap() && c.ordinal(d.day) &&
             (Cursor(c).range_sign() ? c.range_sign() : c.spaced({"&", "AND "})) &&
             c.month_name(d.month);
    },
});

template <class Spellings>
std::optional<WrittenDate> take(Cursor& cursor, const Spellings& spellings) {
  for (const Spelling spelling : spellings) {
    Cursor after = cursor;
    WrittenDate date;
    if (!spelling(after, date)) continue;
    date.text = std::string(cursor.rest.begin(), after.rest.begin());
    after.skip_time_of_day();
    after.skip_weekday();
    cursor = after;
    return date;
  }
  return std::nullopt;
}

/// After a date: takes the rest of a range, if it starts one.
void take_range_end(Cursor& cursor, WrittenLine& line) {
  Cursor after = cursor;
  if (!after.range_sign()) return;
  std::optional<WrittenDate> end = take(after, whole_dates);
  if (!end) end = take(after, range_ends);
  if (end) {
    end->ends_range = true;
    line.dates.push_back(std::move(*end));
    cursor = after;
  } else if (int day = 0; after.small(day) && !after.any_of({"ST", "ND", "RD", "TH"})) {
    line.fragment = std::string(cursor.rest.begin(), after.rest.begin());
  }
}

}  // namespace

WrittenLine scan_dates(std::string_view line) {
  const std::string text = in_plain_capitals(line);
  WrittenLine found;
  for (Cursor cursor{text}; !cursor.rest.empty() && found.fragment.empty();) {
    if (auto date = take(cursor, whole_dates)) {
      found.dates.push_back(std::move(*date));
      found.words += ',';
      take_range_end(cursor, found);
    } else if (const auto fragment = take(cursor, fragments)) {
      found.fragment = fragment->text;
    } else {
      // A whole number or word at a time, so that no date is found in the middle of one.
      const std::string_view rest = cursor.rest;
      const auto same_kind = is_ascii_digit(rest.front()) ? is_ascii_digit : is_capital;
      const auto* const end = std::max(std::ranges::find_if_not(rest, same_kind), rest.begin() + 1);
      found.words.append(rest.begin(), end);
      cursor.rest = {end, rest.end()};
    }
  }
  return found;
}

}  // namespace rota::api::holidays
