#include "scheduler/api/holidays/import.hpp"

#include <algorithm>

#include "common/text.hpp"

namespace rota::api::holidays {

MarkedDays read_holidays(std::string_view text, int present_year, const Checkpoint& checkpoint) {
  // Whatever stands above it, the stamps in an iCalendar file must not be read as a list.
  const bool is_ics = std::ranges::any_of(lines_of(text), [](std::string_view line) {
    return in_capitals(std::string(trim_blanks(line).substr(0, 7))) == "BEGIN:V";
  });
  MarkedDays days =
      is_ics ? read_ics(text, present_year, checkpoint) : read_date_list(text, checkpoint);
  if (days.empty()) throw refusal(Phrase("import_without_dates", "it has no dates to import"));
  return days;
}

}  // namespace rota::api::holidays
