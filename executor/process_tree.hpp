#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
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

/// Ends the processes of some tasks: those with the mark, their descendants, and all that share a
/// session with a task's first process. So it finds daemons, and processes with no environment.
class TreeKiller {
 public:
  /// SIGKILL follows SIGTERM after `patience`.
  TreeKiller(std::vector<TreeRoot> roots, Duration patience);

  /// Sends whatever signal is due. Returns how long to wait before the next call, or zero when no
  /// process is left, or even SIGKILL has had no effect for seconds.
  Duration step();
  /// How many processes it has come across.
  std::size_t found() const { return members_.size(); }

 private:
  struct Process {
    pid_t parent = 0;
    pid_t group = 0;
    pid_t session = 0;
    std::uint64_t began = 0;
    bool zombie = false;
  };
  using Table = std::map<pid_t, Process>;

  static Table read_table();
  bool is_ours(pid_t pid, const Process& process);
  std::vector<pid_t> find_members(const Table& table);
  static void signal_all(const Table& table, const std::vector<pid_t>& members, int signal);

  std::vector<TreeRoot> roots_;
  Tick kill_at_;
  Duration pause_{};
  /// Processes by id and start time. Members stay known after their parents have gone.
  std::set<std::pair<pid_t, std::uint64_t>> members_;
  std::set<std::pair<pid_t, std::uint64_t>> unmarked_;
};

}  // namespace rota::executor
