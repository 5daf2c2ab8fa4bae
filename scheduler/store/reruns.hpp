#pragma once

// Finding the fires that ended badly and that nobody has run again.

#include <vector>

#include "scheduler/store/queries.hpp"

namespace rota::store {

/// Newest first, the run that decided each finished fire whose outcome is in `filter.states`.
/// Left out are fires that a rerun has replaced, steps whose `after` was not met, and records of
/// several skipped due times. The cursor is the highest id to look at, and a page may be short.
Page<Rerun> list_fires_to_rerun(Connection& db, const RunFilter& filter, const Paging& paging);

/// For the commit that holds their reruns. A step needs no mark, since its flow has its new fire.
void mark_as_rerun(Connection& db, const std::vector<RunId>& fires);

}  // namespace rota::store
