#include "scheduler/xxl_job/console.hpp"

#include <xxhash.h>

#include <boost/algorithm/string/predicate.hpp>

namespace rota::xxl_job::console {

GroupIds::GroupIds(const Rest& rest)
    : rest_(rest), imported_(rest.get("/xxl-job/groups").at("items")) {}

std::int64_t GroupIds::id_of(const std::string& name) const {
  for (const Json& group : imported_) {
    if (group["name"] == name) return group["id"];
  }
  // Above any number that XXL-JOB has given, and within a Java int.
  constexpr std::int64_t billion = 1'000'000'000;
  return billion + static_cast<std::int64_t>(XXH3_64bits(name.data(), name.size()) % billion);
}

std::string GroupIds::name_of(std::int64_t id) const {
  for (const Json& group : imported_) {
    if (group["id"] == id) return group["name"];
  }
  for (const Json& group : rest_.all("/groups")) {
    if (id_of(group["name"]) == id) return group["name"];
  }
  throw Error(Cause::not_found,
              Phrase("xxl_job_group_not_found", "there is no group {id} that you may see", id));
}

std::string GroupIds::timezone_of(const std::string& name) const {
  for (const Json& group : imported_) {
    if (group["name"] == name) return group["timezone"];
  }
  return imported_.empty() ? "UTC" : imported_.front()["timezone"].get<std::string>();
}

Page::Page(const Form& form)
    : enveloped_(form.has("offset") || form.has("pagesize")),
      offset_(
          std::clamp<std::int64_t>(form.number(enveloped_ ? "offset" : "start", 0), 0, 1'000'000)),
      size_(std::clamp<std::int64_t>(form.number(enveloped_ ? "pagesize" : "length", 10), 0,
                                     100'000)) {}

void Page::add(const std::function<Json()>& make_row) {
  if (total_ >= offset_ && total_ < offset_ + size_) rows_.push_back(make_row());
  ++total_;
}

Json Page::reply() const {
  if (enveloped_) return {{"code", 200}, {"data", {{"total", total_}, {"data", rows_}}}};
  return {{"recordsTotal", total_}, {"recordsFiltered", total_}, {"data", rows_}};
}

std::int64_t target_id(const Form& form) {
  return form.id(form.has("ids[]") ? "ids[]" : form.has("ids") ? "ids" : "id");
}

bool matches(const Form& form, std::string_view filter, const std::string& text) {
  return boost::icontains(text, form.word(filter));
}

}  // namespace rota::xxl_job::console
