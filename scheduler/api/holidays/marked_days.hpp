#pragma once

// What the two kinds of holiday file have in common.

#include <chrono>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/error.hpp"

namespace rota::api::holidays {

using Day = std::chrono::sys_days;

/// Nothing if there is no such day.
std::optional<Day> day_of(int year, int month, int day);

/// A refusal of a file's content. Its phrase names the line, if one is at fault.
Error refusal(Phrase phrase);
Error no_such_date(int line, std::string_view written);
/// The start of a text, to quote in a refusal.
std::string excerpt(std::string_view text);

/// The lines of a text with any kind of line end, and without its BOM.
std::vector<std::string_view> lines_of(std::string_view text);

/// Whether a name such as "春节（班）" or "Make-up workday" says that people work that day.
bool names_a_workday(std::string_view name);

/// The dates of one file.
class MarkedDays {
 public:
  /// As in a calendar.
  static constexpr std::size_t most_of_a_kind = 5000;
  static constexpr std::chrono::days longest_stretch{366};

  /// Both ends count. Throws an Error for `line` if the stretch, or the whole, is too large.
  void add(Day first, Day last, bool worked, int line);

  bool empty() const { return holidays_.empty() && workdays_.empty(); }
  /// In order, as `2027-10-01`. A day that is marked both ways is a workday, since that mark is
  /// always the exception to something.
  std::vector<std::string> holidays() const;
  std::vector<std::string> workdays() const;

 private:
  std::set<Day> holidays_;
  std::set<Day> workdays_;
};

}  // namespace rota::api::holidays
