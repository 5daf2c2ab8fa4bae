#pragma once

#include <functional>

#include "common/json_writer.hpp"
#include "scheduler/store/backfills.hpp"

namespace rota::api {

/// Writes a page of dates, each with the states of its steps, under one list of the steps' jobs.
/// A page of very large flows is cut short.
void write_backfill_grid(JsonWriter& json, store::Connection& db, const Backfill& backfill,
                         store::Page<store::BackfillDate> dates,
                         const std::function<bool(std::string_view group)>& may_see);

}  // namespace rota::api
