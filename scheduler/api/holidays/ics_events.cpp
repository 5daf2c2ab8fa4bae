// libical is given one property at a time. Given a whole file it drops the lines that it cannot
// read without saying where they were, and keeps only 500 values of a list.

#include "scheduler/api/holidays/ics_events.hpp"

#include <libical/ical.h>

#include <algorithm>
#include <memory>

#include "common/text.hpp"

namespace rota::api::holidays {
namespace {

constexpr std::size_t longest_property = 2000;
constexpr std::size_t deepest_component = 16;

/// One line of the file, with its folds undone.
struct ContentLine {
  int number = 0;
  std::string text;

  std::string name() const {
    return in_capitals(std::string(trim_blanks(text.substr(0, text.find_first_of(":;")))));
  }
  /// For the properties whose parameters have no colon.
  std::string value() const { return std::string(trim_blanks(text.substr(text.find(':') + 1))); }
  Error unreadable() const {
    return refusal(Phrase("import_unreadable_property",
                          "line {line}: \"{value}\" is not valid iCalendar", number,
                          excerpt(text)));
  }
};

/// A line as libical reads it.
class Property {
 public:
  explicit Property(const ContentLine& line) : line_(line) {
    if (line.text.size() > longest_property) throw line.unreadable();
    const std::unique_ptr<icalparser, void (*)(icalparser*)> parser(icalparser_new(),
                                                                    icalparser_free);
    for (std::string text : {std::string("BEGIN:VEVENT"), line.text, std::string("END:VEVENT")}) {
      holder_.reset(icalparser_add_line(parser.get(), text.data()));
    }
    if (!holder_ || icalcomponent_count_errors(holder_.get()) > 0) throw line.unreadable();
    property_ = icalcomponent_get_first_property(holder_.get(), ICAL_ANY_PROPERTY);
    if (property_ == nullptr) throw line.unreadable();
  }

  Moment moment() const {
    const icalvalue_kind kind = icalvalue_isa(value());
    if (kind != ICAL_DATE_VALUE && kind != ICAL_DATETIME_VALUE) throw line_.unreadable();
    return moment_of(icalvalue_get_datetimedate(value()));
  }

  Duration length() const {
    return length_of(icalvalue_get_duration(value_of(ICAL_DURATION_VALUE)));
  }

  Duration offset() const {
    return std::chrono::seconds(icalvalue_get_utcoffset(value_of(ICAL_UTCOFFSET_VALUE)));
  }

  Occurrence occurrence() const {
    if (icalvalue_isa(value()) != ICAL_PERIOD_VALUE) return {moment()};
    const icalperiodtype period = icalvalue_get_period(value());
    if (icaltime_is_null_time(period.end) == 0) {
      return {moment_of(period.start), moment_of(period.end)};
    }
    return {moment_of(period.start), std::nullopt, length_of(period.duration)};
  }

 private:
  const icalvalue* value() const { return icalproperty_get_value(property_); }

  const icalvalue* value_of(icalvalue_kind kind) const {
    if (icalvalue_isa(value()) != kind) throw line_.unreadable();
    return value();
  }

  Moment moment_of(const icaltimetype& time) const {
    using namespace std::chrono;
    const std::optional<Day> day = day_of(time.year, time.month, time.day);
    if (!day) throw no_such_date(line_.number, line_.value());
    const LocalTime midnight(day->time_since_epoch());
    if (time.is_date != 0) return {midnight, true};
    const Duration of_day = hours(time.hour) + minutes(time.minute) + seconds(time.second);
    if (of_day < 0s || of_day > 24h) throw line_.unreadable();
    if (icaltime_is_utc(time) != 0) return {midnight + of_day, false, "UTC"};
    const icalparameter* zone = icalproperty_get_first_parameter(property_, ICAL_TZID_PARAMETER);
    const char* const name = zone != nullptr ? icalparameter_get_tzid(zone) : nullptr;
    return {midnight + of_day, false, name != nullptr ? name : ""};
  }

  /// libical's own sum overflows.
  static Duration length_of(const icaldurationtype& parts) {
    using namespace std::chrono;
    const Duration length = Duration(weeks(parts.weeks)) + days(parts.days) + hours(parts.hours) +
                            minutes(parts.minutes) + seconds(parts.seconds);
    return parts.is_neg != 0 ? -length : length;
  }

  const ContentLine& line_;
  std::unique_ptr<icalcomponent, void (*)(icalcomponent*)> holder_{nullptr, icalcomponent_free};
  icalproperty* property_ = nullptr;
};

class EventReader {
 public:
  explicit EventReader(const Checkpoint& checkpoint) : checkpoint_(checkpoint) {}

  void read(const ContentLine& line) {
    checkpoint_();
    if (trim_blanks(line.text).empty()) return;
    const std::string name = line.name();
    if (name == "BEGIN") return begin(line);
    if (name == "END") return end(line);
    if (open_.empty()) return;
    if (open_.back() == "VEVENT") return read_event_property(name, line, file_.events.back());
    if (name == "X-WR-TIMEZONE") file_.home_zone = line.value();
    if (name == "TZID") zone_ = line.value();
    if (name == "TZOFFSETTO") {
      const Duration offset = Property(line).offset();
      Duration& greatest = file_.offsets.try_emplace(zone_, offset).first->second;
      greatest = std::max(greatest, offset);
    }
  }

  IcsFile finish() {
    if (open_.empty()) return std::move(file_);
    throw refusal(Phrase("import_cut_short", "it ends without END:{component}, so it was cut short",
                         excerpt(open_.back())));
  }

 private:
  void begin(const ContentLine& line) {
    const bool in_event = std::ranges::find(open_, "VEVENT") != open_.end();
    open_.push_back(in_capitals(line.value()));
    if (open_.size() > deepest_component) throw line.unreadable();
    if (open_.back() != "VEVENT") return;
    if (in_event) throw line.unreadable();
    file_.events.push_back({.line = line.number});
  }

  void end(const ContentLine& line) {
    if (open_.empty() || open_.back() != in_capitals(line.value())) throw line.unreadable();
    open_.pop_back();
  }

  template <class Visit>
  void each_value(const ContentLine& line, Visit visit) const {
    // A value has no colon, and a TZID may.
    const std::size_t start = line.text.rfind(':') + 1;
    if (start == 0 || start > longest_property) throw line.unreadable();
    for (const auto value : split_at(std::string_view(line.text).substr(start), ',')) {
      checkpoint_();
      if (trim_blanks(value).empty()) continue;
      const ContentLine single{line.number, line.text.substr(0, start).append(value)};
      visit(Property(single));
    }
  }

  void read_event_property(const std::string& name, const ContentLine& line,
                           IcsEvent& event) const {
    if (name == "EXRULE" ||
        (name == "RECURRENCE-ID" && in_capitals(line.text).find(";RANGE=") != std::string::npos)) {
      throw refusal(Phrase("import_unsupported_exception",
                           "line {line}: EXRULE and RANGE are not supported; use EXDATE",
                           line.number));
    }
    if (name == "UID") event.uid = line.value();
    if (name == "SUMMARY") event.summary = line.value();
    if (name == "DESCRIPTION") event.is_observance = line.value().starts_with("Observance\\n");
    if (name == "X-APPLE-SPECIAL-DAY") event.special_day = in_capitals(line.value());
    if (name == "STATUS") event.cancelled = in_capitals(line.value()).starts_with("CANCEL");
    if (name == "DTSTART") event.start = Property(line).moment();
    if (name == "DTEND") event.end = Property(line).moment();
    if (name == "DURATION") event.length = Property(line).length();
    if (name == "RECURRENCE-ID") event.replaces = Property(line).moment();
    if (name == "RRULE" && !line.value().empty())
      event.rules.push_back({line.number, line.value()});
    if (name == "RDATE") {
      each_value(line, [&](const Property& one) { event.extra.push_back(one.occurrence()); });
    }
    if (name == "EXDATE") {
      each_value(line, [&](const Property& one) { event.excluded.push_back(one.moment()); });
    }
  }

  const Checkpoint& checkpoint_;
  IcsFile file_;
  /// The components that have begun and not ended, outermost first.
  std::vector<std::string> open_;
  std::string zone_;
};

}  // namespace

IcsFile read_ics_events(std::string_view text, const Checkpoint& checkpoint) {
  EventReader reader(checkpoint);
  ContentLine pending;
  int number = 0;
  for (const std::string_view line : lines_of(text)) {
    ++number;
    if (line.empty()) continue;
    if (!pending.text.empty() && (line.front() == ' ' || line.front() == '\t')) {
      pending.text += line.substr(1);
    } else {
      reader.read(std::exchange(pending, {number, std::string(line)}));
    }
  }
  reader.read(pending);
  return reader.finish();
}

}  // namespace rota::api::holidays
