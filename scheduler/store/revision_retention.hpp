#pragma once

// A job's latest revisions are part of the job. The older ones are history.

#include "scheduler/store/usage.hpp"

namespace rota::store {

/// Notes the revisions that a batch, which has been written, has made old or has deleted.
void count_revisions(Database& db, const Batch& batch, Ledger& added);

/// Removes a group's oldest, until `wanted` bytes are gone or the step has been long enough.
void remove_revisions(Database& db, std::string_view group, std::int64_t wanted, Ledger& change);

}  // namespace rota::store
