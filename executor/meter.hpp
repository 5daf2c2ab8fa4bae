#pragma once

#include <sys/resource.h>

#include <optional>
#include <string>

#include "executor/cgroup.hpp"
#include "executor/process_tree.hpp"

namespace rota::executor {

/// Follows what one task's processes use, and says when that passes a limit. The kernel enforces
/// the limits of a task that has a cgroup. Otherwise they are only noticed here.
class Meter {
 public:
  /// `cgroup` may be null.
  Meter(const TreeRoot& root, const Limits& limits, TaskCgroup* cgroup);

  /// How long it may be until the next look().
  Duration interval() const;
  /// Returns a message if a limit has been passed.
  std::optional<std::string> look();
  /// The same, once the first process has exited.
  std::optional<std::string> last_look() const;
  /// `waited` is what wait4(2) gave for the first process.
  Usage total(const rusage& waited) const;
  /// With the processes that have been seen.
  const ProcessTree& tree() const { return tree_; }

 private:
  std::optional<std::string> look_at_processes();
  void note(const Usage& present);
  std::string too_much_memory() const;
  std::string too_many_processes() const;

  ProcessTree tree_;
  Limits limits_;
  TaskCgroup* cgroup_;
  Tick next_look_;
  Usage seen_;
};

}  // namespace rota::executor
