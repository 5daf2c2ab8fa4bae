#pragma once

#include "executor/include/rota/executor.hpp"

namespace rota::executor {

/// The options with their defaults filled in. Throws an Error that names one that is wrong.
Options complete(Options options);
/// Raises this process's limit of open files. Throws if the slots need more than it may have.
void reserve_descriptors(int slots);
/// Whether jobs may run as this process's user. Root that lists its users has to list itself.
bool offers_own_user(const Options& options);

}  // namespace rota::executor
