#include "scheduler/xxl_job/form.hpp"

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>
#include <set>

#include "common/json_reader.hpp"
#include "scheduler/core/zone.hpp"

namespace rota::xxl_job {
namespace {

std::string_view between(std::string_view text, std::string_view before, std::string_view after) {
  const std::size_t start = text.find(before);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + before.size());
  return text.substr(0, text.find(after));
}

/// Spring's RestTemplate sends this whenever one of the values is not a string.
http::Fields parse_multipart(std::string_view body) {
  const std::string delimiter = "\r\n" + std::string(body.substr(0, body.find("\r\n")));
  if (delimiter.size() > 100)
    throw Error(Cause::invalid, Phrase("xxl_job_bad_multipart", "the multipart body is malformed"));
  http::Fields fields;
  for (std::size_t end = 0; (end = body.find(delimiter)) != std::string_view::npos;) {
    const std::string_view part = body.substr(0, end);
    const std::size_t head_end = part.find("\r\n\r\n");
    if (head_end != std::string_view::npos) {
      fields.emplace_back(between(part.substr(0, head_end), " name=\"", "\""),
                          part.substr(head_end + 4));
    }
    body.remove_prefix(end + delimiter.size());
  }
  return fields;
}

http::Fields parse_body(const http::Request& request) {
  if (request.header("Content-Type").starts_with("multipart/")) {
    return parse_multipart(request.body);
  }
  const bool json = request.header("Content-Type").starts_with("application/json");
  if (request.body.empty() || (!json && !request.body.starts_with('{'))) {
    return http::parse_form(request.body);
  }
  http::Fields fields;
  JsonDocument document;
  document.parse(request.body).each_member([&](std::string_view name, JsonValue value) {
    if (!value.is_null()) fields.emplace_back(name, value.is_text() ? value.view() : value.dump());
  });
  return fields;
}

}  // namespace

Form Form::of(const http::Request& request) {
  Form form;
  for (const http::Fields& fields : {request.query, parse_body(request)}) {
    for (const auto& [name, value] : fields) {
      // Spring joins repeated parameters in the same way.
      const auto added = form.values.emplace(name, value);
      if (!added.second) added.first->second.append(",").append(value);
    }
  }
  return form;
}

const std::string& Form::text(std::string_view name) const {
  static const std::string absent;
  const auto found = values.find(name);
  return found == values.end() ? absent : found->second;
}

std::string Form::word(std::string_view name) const { return boost::trim_copy(text(name)); }

std::vector<std::string> Form::list(std::string_view name) const {
  std::vector<std::string> parts;
  boost::split(parts, text(name), boost::is_any_of(","));
  for (std::string& part : parts) boost::trim(part);
  std::set<std::string> seen{""};
  std::erase_if(parts, [&](const std::string& part) { return !seen.insert(part).second; });
  return parts;
}

std::int64_t Form::number(std::string_view name, std::int64_t if_empty) const {
  const std::string digits = word(name);
  std::int64_t value = if_empty;
  const char* const end = digits.data() + digits.size();
  const auto parsed = std::from_chars(digits.data(), end, value);
  if (!digits.empty() && (parsed.ec != std::errc() || parsed.ptr != end)) {
    throw Error(Cause::invalid, Phrase("xxl_job_not_a_number", "must be one whole number"),
                std::string(name));
  }
  return value;
}

std::int64_t Form::id(std::string_view name) const {
  const std::int64_t value = number(name, 0);
  if (value <= 0)
    throw Error(Cause::invalid, Phrase("xxl_job_id_required", "is required, as an id"),
                std::string(name));
  return value;
}

Time parse_local_time(std::string_view text, const std::string& zone) {
  std::string stamp(text);
  std::ranges::replace(stamp, ' ', 'T');
  const Time as_utc = parse_time(stamp + "Z");
  const Zone& rules = Zone::named(zone);
  return as_utc - rules.span_at(as_utc - rules.span_at(as_utc).offset).offset;
}

}  // namespace rota::xxl_job
