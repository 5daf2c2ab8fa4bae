#pragma once

#include "executor/include/rota/executor.hpp"

namespace rota::executor {

/// The options with their defaults filled in. Throws an Error that names one that is wrong.
Options complete(Options options);

}  // namespace rota::executor
