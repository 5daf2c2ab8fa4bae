#pragma once

#include "executor/run.hpp"

namespace rota::executor {

/// Makes the run's HTTP call on this thread, once, and logs the response. A body that is short
/// enough becomes the run's output. Throws unless the status is 2xx.
void run_http_task(Run& run, const Options& options);

}  // namespace rota::executor
