#pragma once

#include "executor/cgroup.hpp"
#include "executor/data_folder.hpp"
#include "executor/execution.hpp"
#include "executor/spawn.hpp"
#include "executor/task_files.hpp"

namespace rota::executor {

inline constexpr std::string_view progress_file = "progress";
inline constexpr std::string_view output_file = "output";

/// Runs a process to its end on this thread, passing its log, progress and output to the run, and
/// ending its whole tree if the run has to stop or passes a limit. Throws unless it exits with 0.
/// `cgroup` is the one that the launch names, or null.
void supervise(Execution& run, const Launch& launch, DataFolder::Entry& entry,
               const TaskFiles& files, TaskCgroup* cgroup, Duration kill_timeout);

}  // namespace rota::executor
