#pragma once

// Finding the dates in one line, however people have spelled them.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rota::api::holidays {

/// A date as it is written, which may not exist.
struct WrittenDate {
  enum class Order : std::uint8_t {
    known,
    /// As in 01/02/2027. `month` holds the first number and `day` the second.
    unknown,
  };

  /// Zero where the end of a range leaves them out, as in 2027年10月1日至7日.
  int year = 0;
  int month = 0;
  int day = 0;
  Order order = Order::known;
  /// It is the last day of a range that starts with the date before it.
  bool ends_range = false;
  std::string text;
};

struct WrittenLine {
  std::vector<WrittenDate> dates;
  /// All else, in capitals, with a comma where each date was.
  std::string words;
  /// Something that looks like part of a date and is not a whole one, such as `10月8日` or `1-7`.
  std::string fragment;
};

WrittenLine scan_dates(std::string_view line);

}  // namespace rota::api::holidays
