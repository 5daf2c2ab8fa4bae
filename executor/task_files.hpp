#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "executor/data_folder.hpp"
#include "executor/spawn.hpp"

namespace rota::executor {

/// The files through which one process and the executor talk. None exists until one of the two
/// writes it, so a plain command costs no file. They go when this does.
class TaskFiles {
 public:
  /// `key` is unique to the task. `account` is its user, if that is not this process's.
  TaskFiles(const DataFolder& folder, const std::string& key, const Account* account);
  TaskFiles(const TaskFiles&) = delete;
  TaskFiles& operator=(const TaskFiles&) = delete;
  ~TaskFiles();

  /// Where the file of this name is, or would be.
  std::string reserve(std::string_view name);
  /// Creates a file for the task to read, and returns its path. Throws if it cannot.
  std::string write(std::string_view name, std::string_view content);
  using Append = std::function<void(std::string_view)>;
  /// The same for a content that `fill` gives in parts.
  std::string write(std::string_view name, const std::function<void(const Append&)>& fill);
  /// What the task wrote, for reading. Invalid if it wrote nothing.
  File open(std::string_view name) const;
  /// The last `limit` bytes of what the task wrote, if it did.
  std::optional<std::string> read(std::string_view name, std::size_t limit) const;

 private:
  const Account* account_;
  /// Set if the files have a folder to themselves.
  std::string own_folder_;
  std::string prefix_;
  std::vector<std::string> paths_;
};

}  // namespace rota::executor
