#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/time.hpp"

namespace rota::executor {

/// Each task's environment has this variable, with a value of its own, which descendants inherit.
inline constexpr std::string_view tree_variable = "ROTA_PROCESS_TREE";

/// What identifies the processes of one task.
struct TreeRoot {
  /// The value of tree_variable.
  std::string mark;
  /// The task's first process, which leads a session. Zero if it is not known.
  pid_t pid = 0;
  /// That process began between these two readings of boot_ticks(). Ids are reused, but not so
  /// soon.
  std::uint64_t not_before = 0;
  std::uint64_t not_after = 0;
};

/// The time since boot, as /proc counts it.
std::uint64_t boot_ticks();

/// The host's processes at one moment.
struct ProcessTable {
  struct Process {
    pid_t parent = 0;
    pid_t group = 0;
    pid_t session = 0;
    std::uint64_t began = 0;
    bool zombie = false;
    std::int64_t threads = 0;
    std::int64_t resident_bytes = 0;
    /// With that of the children that it has waited for.
    Duration cpu_time{};
  };

  /// All threads share a reading that is no older than this.
  static std::shared_ptr<const ProcessTable> read(Duration max_age);

  std::map<pid_t, Process> processes;
  std::multimap<pid_t, pid_t> by_parent;
  std::multimap<pid_t, pid_t> by_session;
  std::multimap<std::string, pid_t> by_mark;
};

/// The processes of some tasks: those with the mark, their descendants, and all that share a
/// session with a task's first process. So it finds daemons, and processes with no environment.
class ProcessTree {
 public:
  explicit ProcessTree(std::vector<TreeRoot> roots) : roots_(std::move(roots)) {}

  /// In order of id. They stay known after their parents have gone.
  std::vector<pid_t> find_members(const ProcessTable& table);

 private:
  std::vector<TreeRoot> roots_;
  /// By id and start time.
  std::set<std::pair<pid_t, std::uint64_t>> members_;
};

/// Ends the processes of a tree.
class TreeKiller {
 public:
  /// SIGKILL follows SIGTERM after `patience`.
  TreeKiller(ProcessTree tree, Duration patience);

  /// Sends whatever signal is due. Returns how long to wait before the next call, or zero when no
  /// process is left, or even SIGKILL has had no effect for seconds.
  Duration step();
  /// How many processes it has come across.
  std::size_t found() const { return found_.size(); }

 private:
  ProcessTree tree_;
  Tick kill_at_;
  Duration pause_{};
  std::set<pid_t> found_;
};

/// The memory that a process alone must have now: its part of what it shares, and no files. For one
/// that may not be looked into, all that was resident.
std::int64_t own_memory_of(pid_t pid, const ProcessTable::Process& process);

}  // namespace rota::executor
