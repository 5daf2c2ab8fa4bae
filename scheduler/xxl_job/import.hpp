#pragma once

// Moving from XXL-JOB: an import, and then one cut-over for each group. Both go through the REST
// API as an administrator, and throw Error.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "scheduler/xxl_job/rest.hpp"
#include "scheduler/xxl_job/source.hpp"

namespace rota::xxl_job {

/// The job's id in XXL-JOB.
inline constexpr const char* old_id_label = "xxl-job.id";
/// When it was added there, which tells it from the job with that id in another installation.
inline constexpr const char* added_label = "xxl-job.added";
/// `running` or `stopped`, as it was at its first import, and `moved` after the cut-over.
inline constexpr const char* stage_label = "xxl-job.stage";

struct ImportOptions {
  /// That of the old admin, in which its cron expressions are meant.
  std::string timezone;
  /// The one token that all executors have before 3.5.
  std::string access_token;
  bool renumber = false;
  bool dry_run = false;
};

/// What people should know, and for each sentence, the jobs or groups that it is about.
using Notes = std::map<std::string, std::vector<std::string>>;

struct ImportReport {
  struct Group {
    std::string name;
    std::int64_t jobs = 0;
    /// How many of them its cut-over will resume.
    std::int64_t to_resume = 0;
    /// Set if one was generated.
    std::string token;
  };

  std::int64_t created = 0;
  std::int64_t updated = 0;
  std::int64_t unchanged = 0;
  std::vector<Group> groups;
  /// Old id to new, for the jobs where they differ.
  std::map<std::int64_t, std::int64_t> new_ids;
  Notes notes;
};

/// Stores all of the source's groups and jobs, or none. Repeating it brings them up to date, apart
/// from the jobs that have been through their cut-over.
ImportReport import_source(const Rest& rest, const Source& source, const ImportOptions& options);

struct CutOver {
  std::vector<std::string> resumed;
  Notes notes;
};

/// Resumes the group's jobs that were running at their first import, or none. It is refused while
/// any of the group's imported jobs is enabled in the source.
CutOver cut_over(const Rest& rest, const Source& source, const std::string& group, bool dry_run);

/// The job's id in this source, or zero if it was not imported from there.
std::int64_t old_id_of(const Json& job, const Source& source);

/// Keeps Rota's run ids clear of the log ids that the old admin has used or may yet use.
void raise_run_ids(const Rest& rest, const Source& source);

}  // namespace rota::xxl_job
