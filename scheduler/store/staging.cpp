// The stored copy of a large apply. See scheduler/core/live/rollout.hpp.

#include "common/json_reader.hpp"
#include "common/json_writer.hpp"
#include "common/log.hpp"
#include "scheduler/core/codec.hpp"
#include "scheduler/store/batches.hpp"
#include "scheduler/store/records.hpp"

namespace rota::store {
namespace {

std::string encode_changes(const JobChanges& changes) {
  JsonWriter json;
  json.begin_array();
  for (const Job& job : changes) {
    json.begin_array().value(job.id);
    if (job.spec) {
      json.value(job.revision).value(to_millis(job.created_at)).value(to_millis(job.updated_at));
      write_job_members(json.begin_object(), *job.spec, JobForm::stored);
      json.end_object();
    }
    json.end_array();
  }
  return json.end_array().take();
}

Job change_from(JsonValue json) {
  std::vector<JsonValue> parts;
  json.each_item([&](JsonValue part) { parts.push_back(part); });
  Job job{.id = parts.at(0).integer()};
  if (parts.size() == 1) return job;
  job.revision = static_cast<std::int32_t>(parts.at(1).integer());
  job.created_at = from_millis(parts.at(2).integer());
  job.updated_at = from_millis(parts.at(3).integer());
  job.spec = std::make_shared<const JobSpec>(read_job(parts.at(4)).spec);
  return job;
}

}  // namespace

void write_staging(Database& db, const Staging& staging) {
  constexpr std::string_view insert = "INSERT INTO staged_changes (id, content) VALUES ($1, $2)";
  if (staging.clears) db.post("DELETE FROM staged_changes", {});
  if (!staging.adds.empty())
    db.execute(insert, {static_cast<std::int64_t>(staging.added), encode_changes(staging.adds)});
  if (staging.accepted_by) db.post(insert, {0, *staging.accepted_by});
  if (staging.done > 0) {
    db.post("DELETE FROM staged_changes WHERE id > 0 AND id <= $1",
            {static_cast<std::int64_t>(staging.done)});
  }
}

StagedApply read_staging(Database& db) {
  StagedApply staged;
  JsonDocument parser;
  db.query("SELECT id, content FROM staged_changes ORDER BY id", {}, [&](const sql::Row& row) {
    if (row.integer(0) == 0) return void(staged.accepted_by = row.text(1));
    try {
      parser.parse(row.text(1)).each_item([&](JsonValue change) {
        staged.changes.push_back(change_from(change));
      });
    } catch (const std::exception& error) {
      log::error("a part of the last apply cannot be read, so apply it again: {}", error.what());
    }
  });
  return staged;
}

}  // namespace rota::store
