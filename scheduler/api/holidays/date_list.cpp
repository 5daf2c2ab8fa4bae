// A list of dates as people keep it: typed, pasted, or saved from a spreadsheet.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "common/text.hpp"
#include "scheduler/api/holidays/import.hpp"
#include "scheduler/api/holidays/written_dates.hpp"

namespace rota::api::holidays {
namespace {

constexpr std::size_t longest_list_line = 100'000;

using Terms = std::vector<std::string>;

/// The words and numbers of a text, without ASCII's punctuation.
Terms terms_of(std::string_view text) {
  Terms terms(1);
  for (const char c : text) {
    if ((c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') || (c & 0x80) != 0) {
      terms.back() += c;
    } else if (!terms.back().empty()) {
      terms.emplace_back();
    }
  }
  if (terms.back().empty()) terms.pop_back();
  return terms;
}

bool has_term(const Terms& terms, std::initializer_list<std::string_view> wanted) {
  return std::ranges::find_first_of(terms, wanted) != terms.end();
}

bool has_term_starting(const Terms& terms, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) {
    return std::ranges::any_of(terms, [&](const auto& term) { return term.starts_with(start); });
  });
}

/// A title may have years in it. With other numbers it is more likely a mistyped date.
bool could_be_title(std::string_view words) {
  constexpr std::string_view digits = "0123456789";
  std::size_t others = 0;
  for (std::size_t at = words.find_first_of(digits); at != words.npos;) {
    const std::size_t end = std::min(words.find_first_not_of(digits, at), words.size());
    others += end - at == 4 ? 0 : end - at;
    at = words.find_first_of(digits, end);
  }
  return others == 0;
}

/// How many lines the first row takes, since a spreadsheet's quoted cell may have line breaks.
std::size_t lines_in_row(std::span<const std::string_view> lines) {
  constexpr std::size_t most = 20;
  if (trim_blanks(lines.front()).starts_with('#')) return 1;
  std::size_t quotes = 0;
  for (std::size_t count = 0; count < std::min(lines.size(), most);) {
    quotes += std::ranges::count(lines[count++], '"');
    if (quotes % 2 == 0) return count;
  }
  return 1;
}

/// A line with dates.
struct Entry {
  int line = 0;
  std::vector<WrittenDate> dates;
  bool worked = false;
};

/// Gathers the lines with dates, and reads the others as titles, headers and headings.
class ListReader {
 public:
  void read(int line, std::string_view text) {
    if (text.size() > longest_list_line) {
      throw refusal(Phrase("import_line_too_long", "line {line}: it is over {limit} bytes long",
                           line, longest_list_line));
    }
    const std::string_view trimmed = trim_blanks(text);
    if (trimmed.starts_with('#') || trimmed.starts_with("\"#")) return;
    WrittenLine found = scan_dates(text.substr(0, text.find('#')));
    if (found.dates.empty()) {
      found = scan_dates(text);
    } else if (const std::size_t hash = text.find('#'); hash != text.npos) {
      // A remark that has no dates of its own may say what kind of day this is.
      const std::string_view remark = text.substr(hash);
      if (remark.find_first_of("0123456789") == remark.npos) found.words += remark;
    }
    if (!found.fragment.empty()) {
      throw refusal(Phrase("import_partial_date",
                           "line {line}: \"{value}\" is not a whole date; write each one with its "
                           "year, as 2027-10-01, and a range as 2027-10-01..2027-10-07",
                           line, excerpt(found.fragment)));
    }
    if (found.dates.empty()) return read_words(line, text, found.words);
    pair_up(line, found.dates);
    const bool worked =
        under_workdays_ || names_a_workday(found.words) || has_term(terms_of(found.words), {"班"});
    entries_.push_back({line, std::move(found.dates), worked});
  }

  const std::vector<Entry>& entries() const { return entries_; }

 private:
  void read_words(int line, std::string_view text, const std::string& words) {
    const Terms terms = terms_of(words);
    if (terms.empty() || terms == header_) return;
    if (terms.size() == 1 &&
        has_term(terms, {"WORKDAYS", "补班", "補班", "上班", "调休上班", "工作日"})) {
      under_workdays_ = true;
    } else if (terms.size() == 1 &&
               has_term(terms, {"HOLIDAYS", "放假", "节假日", "假日", "休息日"})) {
      under_workdays_ = false;
    } else if (entries_.empty() && could_be_title(words)) {
      read_header(line, terms);
    } else {
      throw refusal(Phrase("import_line_without_date",
                           "line {line}: \"{value}\" has no date such as 2027-10-01; start a "
                           "comment with #",
                           line, excerpt(text)));
    }
  }

  void read_header(int line, const Terms& terms) {
    const bool asks =
        has_term(terms, {"IS"}) && has_term_starting(terms, {"HOLIDAY", "WORK", "OFF"});
    if (asks || has_term_starting(terms, {"ISHOLIDAY", "ISWORK", "ISOFF", "是否"}) ||
        has_term(terms, {"WORKDAY", "WORKDAYS"})) {
      throw refusal(Phrase("import_kind_column",
                           "line {line}: a column cannot say which days are worked; put the word "
                           "workday on their lines, and leave out ordinary days",
                           line));
    }
    header_ = terms;
    has_end_column_ = has_term(terms, {"END", "ENDS", "ENDDATE", "TO", "UNTIL", "LAST"}) ||
                      has_term_starting(terms, {"结束", "結束", "截止"});
  }

  /// Two dates in one row may be two days, or the first and the last of a range.
  void pair_up(int line, std::vector<WrittenDate>& dates) const {
    if (dates.size() < 2 || std::ranges::any_of(dates, &WrittenDate::ends_range)) return;
    if (dates.size() == 2 && has_end_column_) {
      dates.back().ends_range = true;
    } else if (dates.size() == 2 ? dates[0].text != dates[1].text : has_end_column_) {
      throw refusal(Phrase("import_two_dates",
                           "line {line}: it has {first} and {second}; put single days on lines of "
                           "their own, and join the ends of a range with ..",
                           line, dates[0].text, dates[1].text));
    }
  }

  std::vector<Entry> entries_;
  Terms header_;
  bool has_end_column_ = false;
  bool under_workdays_ = false;
};

/// What a file's dates with the year last prove about their order.
struct ProvenOrder {
  bool day_first = false;
  bool month_first = false;

  explicit ProvenOrder(const std::vector<Entry>& entries) {
    for (const Entry& entry : entries) {
      for (const WrittenDate& date : entry.dates) {
        if (date.order == WrittenDate::Order::known) continue;
        day_first = day_first || date.month > 12;
        month_first = month_first || date.day > 12;
      }
    }
  }

  WrittenDate settled(WrittenDate date, int line) const {
    if (date.order == WrittenDate::Order::known || date.month == date.day) return date;
    if (date.month <= 12 && date.day <= 12 && day_first == month_first) {
      throw refusal(Phrase("import_ambiguous_date",
                           "line {line}: in \"{value}\" either the day or the month could come "
                           "first; write the year first, as in 2027-01-31",
                           line, date.text));
    }
    if (date.month > 12 || (date.day <= 12 && day_first)) std::swap(date.month, date.day);
    return date;
  }
};

void add_entry(MarkedDays& days, const Entry& entry, const ProvenOrder& order,
               const Checkpoint& checkpoint) {
  WrittenDate previous;
  Day first;
  for (const WrittenDate& written : entry.dates) {
    checkpoint();
    WrittenDate date = order.settled(written, entry.line);
    if (date.ends_range && date.year == 0) {
      if (date.text.find("月") == std::string::npos) date.month = previous.month;
      date.year = previous.year + (date.month < previous.month ? 1 : 0);
    }
    const std::optional<Day> day = day_of(date.year, date.month, date.day);
    if (!day) throw no_such_date(entry.line, date.text);
    if (!date.ends_range) first = *day;
    days.add(first, *day, entry.worked, entry.line);
    previous = std::move(date);
  }
}

}  // namespace

MarkedDays read_date_list(std::string_view text, const Checkpoint& checkpoint) {
  ListReader reader;
  const std::vector<std::string_view> lines = lines_of(text);
  for (std::size_t next = 0; next < lines.size();) {
    checkpoint();
    const std::span rest = std::span(lines).subspan(next);
    const std::span row = rest.first(lines_in_row(rest));
    reader.read(static_cast<int>(next) + 1, fmt::to_string(fmt::join(row, " ")));
    next += row.size();
  }
  const ProvenOrder order(reader.entries());
  MarkedDays days;
  for (const Entry& entry : reader.entries()) add_entry(days, entry, order, checkpoint);
  return days;
}

}  // namespace rota::api::holidays
