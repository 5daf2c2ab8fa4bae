#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "scheduler/xxl_job/form.hpp"

namespace rota::xxl_job {

struct SourceGroup {
  std::string app;
  /// In Rota. It is the app's name, unless another group with other executors has that too.
  std::string name;
  std::string title;
  /// Only 3.5 stores it.
  std::string token;
  /// Empty when its executors register.
  std::vector<std::string> addresses;
};

/// What an XXL-JOB database of any version from 2.2 to 3.5 holds, at one moment.
struct Source {
  std::map<std::int64_t, SourceGroup> groups;
  /// By id, with the console's names for the columns. A null is left out.
  std::map<std::int64_t, Form> jobs;
  /// No log id that it has handed out is higher.
  std::int64_t highest_log_id = 0;
};

inline bool is_enabled(const Form& job) { return job.number("triggerStatus", 0) != 0; }

/// Reads `mysql://USER:PASSWORD@HOST:PORT/DATABASE`, and writes nothing. `password` is used unless
/// the URL has one. Throws an Error that never shows the password.
Source read_source(const std::string& url, const std::string& password);

}  // namespace rota::xxl_job
