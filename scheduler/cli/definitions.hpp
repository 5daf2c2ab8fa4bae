#pragma once

#include <optional>
#include <string>

#include "scheduler/cli/client.hpp"

/// Groups, pools, calendars, jobs, triggers and channels as people keep them in files.
namespace rota::cli {

/// A YAML or JSON file in the API's own fields.
class DefinitionFile {
 public:
  /// `-` is standard input. Throws an Error that gives the file and line.
  explicit DefinitionFile(const std::string& path);

  JsonValue root() const { return root_; }
  /// The error with the file, and the line of its field, in front.
  Error locate(const Error& error) const;

  /// Calls `work`, and locates an Error of its that names a field.
  template <class Work>
  auto checked(Work work) const {
    try {
      return work();
    } catch (const Error& error) {
      throw error.field().empty() ? error : locate(error);
    }
  }

 private:
  Answer parse() const;

  std::string name_;
  std::string text_;
  Answer root_;
};

/// Writes a group, pool, calendar or job from the API without what the scheduler adds to it,
/// without secrets, and with upstream jobs by name.
void write_definition(JsonWriter& json, JsonValue object);

}  // namespace rota::cli
