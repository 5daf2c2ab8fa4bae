#pragma once

// Between XXL-JOB's job fields, under the console's names, and a job as the REST API has it.

#include <string>
#include <vector>

#include "scheduler/xxl_job/form.hpp"
#include "scheduler/xxl_job/rest.hpp"

namespace rota::xxl_job {

/// Marks a job whose `after` stands for being some job's child.
inline constexpr const char* child_label = "xxl-job.child";

/// A job with XXL-JOB's defaults, and as yet no name or task.
Json new_job(const std::string& group);

/// A usable name for a job with this description, which need not be unique.
std::string job_name_for(const std::string& description);
void set_name(Json& job, const std::string& name, const std::string& description);

/// These three throw an Error that names the field.
Json task_of(const Form& fields);
/// Null for none.
Json schedule_of(const Form& fields, const std::string& timezone);
/// Sets the owner, parameter, route, strategies, timeout, retries and alarms that `fields` has.
void set_policies(Json& job, const Form& fields);

/// Creates the email channels that set_policies() names for these addresses, unless they exist.
void ensure_channels(const Rest& rest, const std::vector<std::string>& addresses);
bool is_email_address(const std::string& text);

/// A stopped child still follows its parent in XXL-JOB, and a paused job does not. So a stopped
/// child is left active, with its schedule set aside in a label.
void set_running(Json& job, bool running);
bool is_running(const Json& job);
/// The schedule, even if it is set aside.
Json stated_schedule(const Json& job);
void set_schedule(Json& job, Json schedule);
/// Replaces `after`, and keeps the job as running or stopped as it was.
void set_parents(Json& job, Json after);

/// The job as the console lists it, without `jobGroup` and `childJobId`.
Json job_info(const Json& job);

}  // namespace rota::xxl_job
