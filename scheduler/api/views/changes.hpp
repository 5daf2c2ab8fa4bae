#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/json_writer.hpp"
#include "scheduler/core/group.hpp"
#include "scheduler/core/job.hpp"
#include "scheduler/core/pool.hpp"

namespace rota::api {

/// One field that differs, with its two values as JSON. A secret's value is never among them.
struct FieldChange {
  std::string field;
  std::string before = "null";
  std::string after = "null";
};
using FieldChanges = std::vector<FieldChange>;

/// Compares two JSON objects, down to the members of nested objects.
FieldChanges compare_json(std::string_view before, std::string_view after);
FieldChanges compare(const JobSpec& before, const JobSpec& after);
/// An empty token in `after` is no change.
FieldChanges compare(const Group& before, const Group& after);
FieldChanges compare(const Pool& before, const Pool& after);
FieldChanges compare(const Calendar& before, const Calendar& after);

/// Writes the member `changes`.
void write_changes(JsonWriter& json, const FieldChanges& changes);
/// "schedule.cron, timeout", for the audit log.
std::string changed_fields(const FieldChanges& changes);

}  // namespace rota::api
