#pragma once

#include <nlohmann/json.hpp>
#include <set>

#include "scheduler/xxl_job/import.hpp"

namespace rota::xxl_job {

/// The jobs that an import stores, worked out from the source and what Rota has. It does no I/O.
class ImportPlan {
 public:
  /// `stored` is every job that Rota has. Throws Error on a clash of ids.
  ImportPlan(const Source& source, const Json& stored, const ImportOptions& options, Notes& notes);

  /// By old id, as `/jobs/apply` takes them.
  const std::map<std::int64_t, Json>& jobs() const { return jobs_; }
  /// The groups that have been through their cut-over.
  const std::set<std::string>& moved_groups() const { return moved_groups_; }
  const std::set<std::string>& alarm_addresses() const { return alarm_addresses_; }

 private:
  void match_stored(const Json& stored);
  void add_job(std::int64_t id, const Form& row);
  void translate(std::int64_t id, Form row, Json& job);
  Json usable_schedule(std::int64_t id, const Form& row);
  void name_new_jobs(const Json& stored);
  void claim_ids(const Json& stored);
  void link_children();
  bool descends_from(std::int64_t job, std::int64_t ancestor) const;
  void set_stages();
  void note(std::int64_t job, const std::string& text);

  const Source& source_;
  const ImportOptions& options_;
  Notes& notes_;
  /// Those from an earlier import, by old id.
  std::map<std::int64_t, const Json*> earlier_;
  std::map<std::int64_t, Json> jobs_;
  std::map<std::int64_t, std::vector<std::int64_t>> parents_;
  std::set<std::string> moved_groups_;
  std::set<std::string> alarm_addresses_;
};

}  // namespace rota::xxl_job
