#include <limits>

#include "scheduler/api/responses.hpp"
#include "scheduler/api/routes/routes.hpp"
#include "scheduler/api/routes/shared.hpp"
#include "scheduler/api/views/changes.hpp"
#include "scheduler/core/codec.hpp"

namespace rota::api {
namespace {

store::Revision existing_revision(store::Connection& db, JobId job, std::int64_t number) {
  std::optional<store::Revision> revision;
  if (number <= std::numeric_limits<std::int32_t>::max()) {
    revision = store::find_revision(db, job, static_cast<std::int32_t>(number));
  }
  if (!revision)
    throw Error(Cause::not_found,
                Phrase("revision_not_found", "there is no revision {revision}", number));
  return std::move(*revision);
}

JobDraft draft_of(const store::Revision& revision) {
  JsonDocument document;
  return read_job(document.parse(revision.definition));
}

void write_revision(JsonWriter& json, const store::Revision& revision,
                    const std::optional<store::Revision>& base) {
  json.field("revision", revision.revision).field("at", revision.at);
  json.field("actor", revision.actor).key("job").raw(revision.definition);
  write_changes(json,
                base ? compare(draft_of(*base).spec, draft_of(revision).spec) : FieldChanges());
}

void get_revisions(Call& call) {
  call.read([&call](store::Connection& db) {
    const JobId job = permitted_job(call, db, call.id()).job.id;
    const auto page = store::list_revisions(db, job, call.query().paging());
    call.send(page_response(page, [&](JsonWriter& json, const store::Revision& revision) {
      write_revision(json, revision, store::find_revision(db, job, revision.revision - 1));
    }));
  });
}

void get_revision(Call& call) {
  call.read([&call](store::Connection& db) {
    const JobId job = permitted_job(call, db, call.id()).job.id;
    const store::Revision revision = existing_revision(db, job, call.id("revision"));
    const auto other = call.query().integer("compare", 1);
    const auto base = other ? existing_revision(db, job, *other)
                            : store::find_revision(db, job, revision.revision - 1);
    call.send(object_response([&](JsonWriter& json) { write_revision(json, revision, base); }));
  });
}

void restore_revision(Call& call) {
  call.body().allow_only({});
  call.read([&call](store::Connection& db) {
    const JobId job = permitted_job(call, db, call.id()).job.id;
    JobDraft draft = draft_of(existing_revision(db, job, call.id("revision")));
    call.edit([&call, job, draft = std::move(draft)](Change& change) mutable {
      const JobSpec& present = *change.core.job(job).spec;
      draft.spec.paused = present.paused;
      draft.spec.options.edit().secrets = present.options->secrets;
      draft.paused_given = draft.secrets_given = true;
      return replace_job(call, change, job, std::move(draft), "job.restore");
    });
  });
}

}  // namespace

Routes revision_routes() {
  return {
      {"GET", "/jobs/{id}/revisions", group_viewer, get_revisions, {"limit", "cursor"}},
      {"GET", "/jobs/{id}/revisions/{revision}", group_viewer, get_revision, {"compare"}},
      {"POST", "/jobs/{id}/revisions/{revision}/restore", group_operator, restore_revision},
  };
}

}  // namespace rota::api
