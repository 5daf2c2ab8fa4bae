#include "scheduler/api/views/changes.hpp"

#include <map>

#include "scheduler/api/responses.hpp"
#include "scheduler/core/codec.hpp"

namespace rota::api {
namespace {

constexpr std::string_view a_secret = R"json("(secret)")json";
constexpr std::string_view a_new_secret = R"json("(new secret)")json";

using ChangesByField = std::map<std::string, FieldChange>;

/// Records each leaf of `json` as one side of its field.
void note_leaves(JsonValue json, const std::string& path, std::string FieldChange::*side,
                 ChangesByField& fields) {
  if (json.is_object()) {
    json.each_member([&](std::string_view name, JsonValue member) {
      note_leaves(member, (path.empty() ? "" : path + ".").append(name), side, fields);
    });
    return;
  }
  FieldChange& change = fields[path];
  change.field = path;
  change.*side = path.starts_with("secrets.") ? std::string(a_secret) : json.dump();
}

FieldChange replaced_secret(std::string field) {
  return {std::move(field), std::string(a_secret), std::string(a_new_secret)};
}

void note_replaced_secrets(const std::string& path, const TextMap& before, const TextMap& after,
                           FieldChanges& changes) {
  for (const auto& [name, value] : after) {
    const std::string* old = find_value(before, name);
    if (old != nullptr && *old != value) changes.push_back(replaced_secret(path + name));
  }
}

}  // namespace

FieldChanges compare_json(std::string_view before, std::string_view after) {
  ChangesByField fields;
  JsonDocument document;
  note_leaves(document.parse(before), "", &FieldChange::before, fields);
  note_leaves(document.parse(after), "", &FieldChange::after, fields);
  FieldChanges changes;
  for (auto& [path, change] : fields) {
    if (change.before != change.after) changes.push_back(std::move(change));
  }
  return changes;
}

FieldChanges compare(const JobSpec& before, const JobSpec& after) {
  const auto write = [](JsonWriter& json, const JobSpec& spec) {
    write_job_members(json, spec, JobForm::full);
  };
  FieldChanges changes = compare_json(object_json(before, write), object_json(after, write));
  const Secrets& old = before.options->secrets;
  const Secrets& now = after.options->secrets;
  note_replaced_secrets("secrets.env.", old.env, now.env, changes);
  note_replaced_secrets("secrets.headers.", old.headers, now.headers, changes);
  return changes;
}

FieldChanges compare(const Group& before, const Group& after) {
  FieldChanges changes = compare_json(object_json(before, write_group_members),
                                      object_json(after, write_group_members));
  if (!after.token.empty() && after.token != before.token) {
    changes.push_back(replaced_secret("token"));
  }
  return changes;
}

FieldChanges compare(const Pool& before, const Pool& after) {
  return compare_json(object_json(before, write_pool_members),
                      object_json(after, write_pool_members));
}

FieldChanges compare(const Calendar& before, const Calendar& after) {
  return compare_json(object_json(before, write_calendar_members),
                      object_json(after, write_calendar_members));
}

void write_changes(JsonWriter& json, const FieldChanges& changes) {
  write_objects(json, "changes", changes, [](JsonWriter& out, const FieldChange& change) {
    out.field("field", change.field).key("before").raw(change.before);
    out.key("after").raw(change.after);
  });
}

std::string changed_fields(const FieldChanges& changes) {
  std::string list;
  for (const FieldChange& change : changes) {
    if (list.size() > 500) return list + " and more";
    list.append(list.empty() ? "" : ", ").append(change.field);
  }
  return list;
}

}  // namespace rota::api
