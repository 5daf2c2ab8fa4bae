#pragma once

#include "executor/execution.hpp"

namespace rota::executor {

/// Makes the run's HTTP call on this thread, once, and logs the response. A body that is short
/// enough becomes the run's output. Throws unless the status is one of success.
void run_http_task(Execution& run, const Options& options);

}  // namespace rota::executor
