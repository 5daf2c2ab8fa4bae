#pragma once

// Reads of large outputs, and of how the items of fan-outs ended.

#include "scheduler/core/fan_out.hpp"
#include "scheduler/store/queries.hpp"

namespace rota::store {

/// The next part, of about `most_bytes`. It splits no character.
OutputPart read_output(Connection& db, const StoredOutput& output, OutputCursor from,
                       std::size_t most_bytes);
/// In order. The cursor is the index to go on from.
Page<ItemResult> list_unsuccessful_items(Connection& db, RunId flow, RunId fan_out,
                                         const Paging& paging,
                                         std::size_t most_bytes = full_page_bytes);
ItemAnswer answer_item_read(Connection& db, const ItemRead& read);

}  // namespace rota::store
