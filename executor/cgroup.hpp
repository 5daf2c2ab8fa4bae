#pragma once

// Control groups, version 2. Only one that systemd has delegated to the executor is ever touched.

#include <filesystem>
#include <optional>
#include <string>

#include "common/limits.hpp"
#include "executor/file.hpp"

namespace rota::executor {

/// Prepares the executor's own cgroup to hold those of tasks, and returns its folder. That is empty
/// unless the cgroup is delegated, with the controllers for memory, processors and processes.
std::filesystem::path claim_cgroup();

/// The cgroup of one task. It is removed with this, unless the task has left a daemon in it.
class TaskCgroup {
 public:
  /// Throws std::system_error.
  TaskCgroup(const std::filesystem::path& parent, const std::string& name, const Limits& limits);
  TaskCgroup(const TaskCgroup&) = delete;
  TaskCgroup& operator=(const TaskCgroup&) = delete;
  ~TaskCgroup();

  /// A process joins by writing "0" to this.
  int entrance() const { return entrance_.descriptor(); }
  /// The unit turns the controllers off while it restarts, and they come back blank. This sets
  /// the limits again, and returns whether they have held all along.
  bool keep_up();
  bool ran_out_of_memory() const;
  bool ran_out_of_processes() const;
  Usage usage() const;
  void kill() const;

 private:
  std::string read(const char* file) const;
  bool write(const char* file, const std::string& value) const;
  bool apply() const;

  std::filesystem::path folder_;
  Limits limits_;
  File entrance_;
  /// A file of a controller, which stops reading when that is turned off.
  File witness_;
  bool has_lapsed_ = false;
};

}  // namespace rota::executor
