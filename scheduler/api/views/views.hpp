#pragma once

// The JSON forms that several routes share. The writers emit members into an open object.

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "common/http/message.hpp"
#include "common/json_writer.hpp"
#include "scheduler/core/codec.hpp"
#include "scheduler/store/queries.hpp"

namespace rota::api {

/// A job with what the API shows beside it.
struct JobView {
  Job job;
  JobStatus status;
  std::optional<Run> last_run;
  std::optional<Run> last_failure;

  /// Looks the two runs up.
  static JobView of(store::Connection& db, store::ListedJob listed);
};

void write_job(JsonWriter& json, const JobView& view, JobForm form);
/// The member `warnings`, unless there are none.
void write_warnings(JsonWriter& json, const std::vector<Phrase>& warnings);
/// With the revision as its `ETag`.
http::Response job_response(const JobView& view, int status = 200);
void write_job_counts(JsonWriter& json, const store::JobCounts& counts);

void write_run(JsonWriter& json, const store::ListedRun& listed);
void write_outcomes(JsonWriter& json, std::string_view name, const OutcomeCounts& counts);

/// By ExecutorState.
using ExecutorCounts = std::array<std::int64_t, names_of(ExecutorState{}).size()>;
/// Writes the member `executors`.
void write_executor_counts(JsonWriter& json, const ExecutorCounts& counts);

}  // namespace rota::api
