#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/http/message.hpp"
#include "common/time.hpp"

namespace rota::xxl_job {

/// Named text: the parameters of a management call, or a row of XXL-JOB's database.
struct Form {
  /// From the query, and from a body that is a form or a flat JSON object. Throws Error.
  static Form of(const http::Request& request);

  bool has(std::string_view name) const { return values.contains(name); }
  /// Empty when absent.
  const std::string& text(std::string_view name) const;
  /// Without white space at either end.
  std::string word(std::string_view name) const;
  /// The parts between commas, trimmed, without empty ones and repeats.
  std::vector<std::string> list(std::string_view name) const;
  /// These two throw an Error that names the field.
  std::int64_t number(std::string_view name, std::int64_t if_empty) const;
  std::int64_t id(std::string_view name) const;

  std::map<std::string, std::string, std::less<>> values;
};

/// Reads `2026-01-31 09:30:00` as a time in this zone. Throws Error.
Time parse_local_time(std::string_view text, const std::string& zone);

}  // namespace rota::xxl_job
