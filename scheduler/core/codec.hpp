#pragma once

// The JSON forms of jobs and groups, shared by the API and the store. Readers validate, and throw
// an Error that names the field. Writers emit members into an object that the caller has opened.

#include <cstdint>
#include <string>

#include "common/json_reader.hpp"
#include "common/json_writer.hpp"
#include "scheduler/core/group.hpp"
#include "scheduler/core/job.hpp"
#include "scheduler/core/members.hpp"
#include "scheduler/core/pool.hpp"
#include "scheduler/core/requests.hpp"

namespace rota {

/// Reads a job as the API takes it. So that a job can be fetched, edited and sent back, it
/// ignores the members that the API adds (`id`, `revision`, `created_at`, `updated_at`,
/// `next_fire_at`, `status`), and a secret whose value is null keeps its stored value.
///
///   "secrets": {"env": {"NAME": "value"}, "headers": {"Authorization": null}}
///   "after": ["name", 7, {"job": "name" or 7, "group": "other", "on": "failure"}]
///
/// An entry of `after` may also have an `id`, which is read into Upstream::job. `import_id` is
/// read into JobDraft::id.
JobDraft read_job(JsonValue json);

enum class JobForm : std::uint8_t {
  /// Every setting with its default spelled out, and secrets as names with null values.
  full,
  /// Only what differs from the defaults, and secrets as names with null values. For revisions.
  brief,
  /// Like `brief`, with the secrets' values. For the store alone.
  stored,
};

/// Entries of `after` come out as {"job": name, "group", "id", "on"}.
void write_job_members(JsonWriter& json, const JobSpec& spec, JobForm form);

/// Reads `name`, `description`, `token` (left empty if absent), `ring`, `alerts`, `addresses`,
/// `max_waiting` and `max_waiting_bytes`. It ignores `created_at` and `status`, which the API adds.
Group read_group(JsonValue json);
/// Writes the same but `token`.
void write_group_members(JsonWriter& json, const Group& group);
/// A token that someone chose for a group.
std::string read_group_token(JsonValue json);

/// It ignores `status`, `holders`, `waiters` and `users`, which the API adds.
Pool read_pool(JsonValue json);
void write_pool_members(JsonWriter& json, const Pool& pool);

/// It ignores `status`, which the API adds.
Calendar read_calendar(JsonValue json);
void write_calendar_members(JsonWriter& json, const Calendar& calendar);

/// Reads `params`, `hash_key`, `executors`, `key`, `at`, `delay`, `priority` and `expires_after`.
TriggerRequest read_trigger(const JsonMembers& members);
std::string read_trigger_key(JsonValue json);

RingSpec read_ring(JsonValue json);
void write_ring(JsonWriter& json, const RingSpec& ring);

}  // namespace rota
