#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace rota {

class JsonValue;
class JsonWriter;

/// A day on some zone's calendar.
using Date = std::chrono::local_days;

inline constexpr std::size_t max_dates_in_list = 5000;

/// Such as 2027-12-25.
std::string format_date(Date date);
/// These throw Error. The list comes out sorted, with each date once.
Date parse_date(std::string_view text);
Date read_date(JsonValue json);
std::vector<Date> read_dates(JsonValue json);
void write_dates(JsonWriter& json, const std::vector<Date>& dates);

}  // namespace rota
