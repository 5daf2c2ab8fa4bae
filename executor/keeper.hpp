#pragma once

namespace rota::executor {

/// Makes this process a keeper: the parent of an agent's tasks, which outlives that agent. It reads
/// their output, masks it, enforces their timeouts and limits, and holds logs and results until
/// some agent has passed them on. It has no token and makes no call to the scheduler.
///
/// Returns an exit code once it has neither an agent nor a running task.
int run_keeper();

}  // namespace rota::executor
