#pragma once

// The management calls, each as a few calls of the REST API with the caller's own rights. They
// block, and throw Error.

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>

#include "scheduler/xxl_job/form.hpp"
#include "scheduler/xxl_job/rest.hpp"

namespace rota::xxl_job::console {

/// One call of XXL-JOB's admin: its parameters, and the REST API with its caller's rights.
struct AdminCall {
  const Rest& rest;
  Form form;
};

/// XXL-JOB numbers its groups. An imported group keeps its number, and any other has one that is
/// derived from its name.
class GroupIds {
 public:
  explicit GroupIds(const Rest& rest);

  std::int64_t id_of(const std::string& name) const;
  std::string name_of(std::int64_t id) const;
  /// The zone of its import, or else that of the first import, or else UTC.
  std::string timezone_of(const std::string& name) const;

 private:
  const Rest& rest_;
  Json imported_;
};

/// Collects the rows of a list that the call's paging parameters ask for.
class Page {
 public:
  explicit Page(const Form& form);

  /// Counts a row, and makes it if it is on the page.
  void add(const std::function<Json()>& make_row);
  std::int64_t rows_beyond() const { return total_ - offset_ - size_; }
  /// The whole reply, in the shape that goes with the paging parameters.
  Json reply() const;

 private:
  bool enveloped_;
  std::int64_t offset_;
  std::int64_t size_;
  std::int64_t total_ = 0;
  Json rows_ = Json::array();
};

/// The id that a call acts on, under either name.
std::int64_t target_id(const Form& form);
/// Whether the filter of this name is empty or is part of `text`, in any letter case.
bool matches(const Form& form, std::string_view filter, const std::string& text);

// These return the payload of a successful reply.
Json add_job(const AdminCall& call);
Json update_job(const AdminCall& call);
/// The job API's update leaves the script and the children alone.
Json update_job_settings(const AdminCall& call);
Json save_script(const AdminCall& call);
Json remove_job(const AdminCall& call);
Json start_job(const AdminCall& call);
Json stop_job(const AdminCall& call);
Json trigger_job(const AdminCall& call);
Json next_trigger_times(const AdminCall& call);
Json add_group(const AdminCall& call);
Json update_group(const AdminCall& call);
Json remove_group(const AdminCall& call);
Json load_group(const AdminCall& call);
Json read_log(const AdminCall& call);
Json kill_run(const AdminCall& call);

// These return Page::reply().
Json list_jobs(const AdminCall& call);
Json list_groups(const AdminCall& call);
Json list_runs(const AdminCall& call);

}  // namespace rota::xxl_job::console
