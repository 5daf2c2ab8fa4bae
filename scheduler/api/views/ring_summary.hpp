#pragma once

#include "common/json_writer.hpp"
#include "scheduler/api/views/placement.hpp"

namespace rota::api {

/// A group's placement now, and as it would be. The two are the same without a what-if.
struct WhatIf {
  std::shared_ptr<const Placement> current;
  std::shared_ptr<const Placement> supposed;

  bool moves(std::size_t job) const { return current->owner_of(job) != supposed->owner_of(job); }
};

/// Writes the members of the RingSummary schema.
void write_ring_summary(JsonWriter& json, const GroupCopy& group, const WhatIf& what_if);

}  // namespace rota::api
