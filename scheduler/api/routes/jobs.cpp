#include "scheduler/api/responses.hpp"
#include "scheduler/api/routes/routes.hpp"
#include "scheduler/api/routes/shared.hpp"
#include "scheduler/api/views/views.hpp"

namespace rota::api {
namespace {

enum class JobSort : std::uint8_t { id, name, next_fire_at, last_run };
constexpr auto names_of(JobSort) {
  return std::to_array<std::string_view>({"id", "name", "next_fire_at", "last_run"});
}
constexpr std::array job_orders{store::JobOrder::id, store::JobOrder::name,
                                store::JobOrder::next_fire, store::JobOrder::last_run};

store::JobFilter job_filter(const Call& call) {
  const Query query = call.query();
  store::JobFilter filter{call.groups(), query.text("name"), query.text("q").value_or(""),
                          query.boolean("paused")};
  for (const std::string& label : query.all("label")) {
    const auto equals = label.find('=');
    set_value(filter.labels, label.substr(0, equals),
              equals == std::string::npos ? "" : label.substr(equals + 1));
  }
  filter.broken = query.boolean("broken");
  filter.failing = query.boolean("failing");
  filter.route = query.choice<Route>("route");
  filter.last_outcomes = query.choices<RunState>("last_outcome");

  const std::string sort = query.text("sort").value_or("id");
  filter.descending = sort.front() == '-';
  const auto order = Query::chosen<JobSort>(sort.substr(filter.descending ? 1 : 0), "sort");
  filter.order = job_orders[static_cast<std::size_t>(order)];
  return filter;
}

JobForm requested_form(const Call& call) {
  const std::string form = call.query().text("form").value_or("full");
  if (form != "full" && form != "brief")
    throw Error(Cause::invalid, Phrase("bad_job_form", "must be full or brief"), "form");
  return form == "full" ? JobForm::full : JobForm::brief;
}

JobDraft job_in_body(Call& call) {
  JobDraft draft = read_job(call.body());
  if (draft.id)
    throw Error(Cause::invalid, Phrase("import_id_outside_apply", "only /jobs/apply takes it"),
                "import_id");
  return draft;
}

void get_jobs(Call& call) {
  call.read([&call](store::Connection& db) {
    const JobForm form = requested_form(call);
    const auto page = store::list_jobs(db, job_filter(call), call.query().paging());
    call.send(page_response(page, [&](JsonWriter& json, const store::ListedJob& listed) {
      write_job(json, JobView::of(db, listed), form);
    }));
  });
}

void get_job_counts(Call& call) {
  call.read([&call](store::Connection& db) {
    call.send(object_response(store::count_jobs(db, job_filter(call)), write_job_counts));
  });
}

void get_job(Call& call) {
  call.read([&call](store::Connection& db) {
    call.send(job_response(JobView::of(db, permitted_job(call, db, call.id()))));
  });
}

void post_job(Call& call) {
  call.edit([&call, draft = job_in_body(call)](Change& change) mutable {
    require_rights_for(call, change.core, draft.spec, nullptr);
    const Job& job = change.core.create_job(std::move(draft), call.caller().actor());
    change.audit(job_action("job.create", job));
    return call.answer(job_response({job, change.core.job_status(job.id)}, 201));
  });
}

void put_job(Call& call) {
  call.edit([&call, draft = job_in_body(call)](Change& change) mutable {
    return replace_job(call, change, call.id(), std::move(draft), "job.update");
  });
}

void remove_job(Call& call) {
  call.edit([&call](Change& change) {
    delete_job(call, change, call.id());
    return call.answer(no_content());
  });
}

template <bool paused>
void pause_job(Call& call) {
  call.body().allow_only({});
  call.edit([&call](Change& change) {
    set_paused(call, change, call.id(), paused);
    return answer_with_job(call, change.core, call.id());
  });
}

}  // namespace

Routes job_routes() {
  const std::vector<std::string_view> filters{"group", "name",         "q",      "paused", "label",
                                              "route", "last_outcome", "broken", "failing"};
  std::vector<std::string_view> listing = filters;
  listing.insert(listing.end(), {"sort", "form", "limit", "cursor"});
  constexpr std::size_t max_job_bytes = 4 << 20;
  return {
      {"GET", "/jobs", group_viewer, get_jobs, listing},
      {"POST", "/jobs", group_operator, post_job, {}, max_job_bytes},
      {"GET", "/jobs/counts", group_viewer, get_job_counts, filters},
      {"GET", "/jobs/{id}", group_viewer, get_job},
      {"PUT", "/jobs/{id}", group_operator, put_job, {}, max_job_bytes},
      {"DELETE", "/jobs/{id}", group_operator, remove_job},
      {"POST", "/jobs/{id}/pause", group_operator, pause_job<true>},
      {"POST", "/jobs/{id}/resume", group_operator, pause_job<false>},
  };
}

}  // namespace rota::api
