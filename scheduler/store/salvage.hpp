#pragma once

// Makes the best of rows that cannot be read or that refer to missing ones, so that one bad record
// stops its own job and nothing else.

#include <string_view>

#include "scheduler/core/batch.hpp"

namespace rota::store {

/// Every member of the definition that can still be read, with a Damage. `cause` is what reading
/// the whole gave.
JobSpec salvage_job(const std::string& group, const std::string& name,
                    const std::string& definition, const Error& cause);

/// Gives a Damage to each job that refers to something missing, and a new group to those whose own
/// is gone.
void mend_references(Snapshot& snapshot);

}  // namespace rota::store
