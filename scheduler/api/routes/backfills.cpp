#include "scheduler/store/backfills.hpp"

#include "scheduler/api/routes/routes.hpp"
#include "scheduler/api/routes/shared.hpp"
#include "scheduler/api/views/backfill_grid.hpp"
#include "scheduler/api/views/views.hpp"
#include "scheduler/core/members.hpp"
#include "scheduler/core/zone.hpp"
#include "scheduler/store/flow_store.hpp"

namespace rota::api {
namespace {

constexpr std::int64_t max_backfill_concurrency = 1000;
constexpr std::size_t dates_repaired_in_commit = 256;

/// One end of a backfill's range. A bare date is a whole day in the schedule's zone.
class RangeEnd {
 public:
  explicit RangeEnd(JsonValue json) {
    constexpr std::size_t length_of_date = 10;
    json.view().size() <= length_of_date ? void(date_ = read_date(json))
                                         : void(time_ = json.time());
  }

  Time first(const Zone& zone) const { return date_ ? zone.instant(*date_) : time_; }
  Time last(const Zone& zone, Time now) const {
    if (!date_ || first(zone) > now) return first(zone);
    return std::min(zone.instant(*date_ + std::chrono::days(1)) - 1ms, now);
  }

 private:
  std::optional<Date> date_;
  Time time_;
};

void write_backfill(JsonWriter& json, const store::ListedBackfill& listed) {
  const Backfill& backfill = listed.backfill;
  json.field("id", backfill.ref.id).field("job", backfill.job).field("job_name", backfill.name);
  json.field("group", backfill.group).field("from", backfill.from).field("to", backfill.to);
  json.field("timezone", backfill.timezone);
  json.field("concurrency", unless_empty(backfill.ref.concurrency)).field("actor", backfill.actor);
  json.field("created_at", backfill.created_at).field("state", listed.state());
  json.field("total", backfill.total).key("dates").begin_object();
  for (const auto& [state, count] : listed.dates) json.field(name_of(state), count);
  json.end_object();
}

store::ListedBackfill permitted_backfill(const Call& call, store::Connection& db, BackfillId id) {
  std::optional<store::ListedBackfill> listed = store::find_backfill(db, id);
  if (!listed) {
    throw Error(Cause::not_found,
                Phrase("backfill_not_found", "there is no backfill {backfill}", id));
  }
  // The job may have moved to another group since, and its fires with it.
  const std::optional<store::ListedJob> job = store::find_job(db, listed->backfill.job);
  call.require(job ? job->job.spec->group : listed->backfill.group);
  return std::move(*listed);
}

store::AuditAction backfill_action(std::string name, const Backfill& backfill, std::string detail) {
  return {std::move(name), backfill.group, backfill.name, backfill.job,
          fmt::format("backfill {}{}", backfill.ref.id, detail)};
}

/// A step that answers with the backfill as it is stored, and whatever `more` adds.
Call::Step answer_with_backfill(Call& call, BackfillId id, int status,
                                std::function<void(JsonWriter&, store::Connection&)> more = {}) {
  return call.finish([&call, id, status, more = std::move(more)] {
    call.context().services.store.read([&](store::Connection& db) {
      const auto write = [&](JsonWriter& json) {
        write_backfill(json, permitted_backfill(call, db, id));
        if (more) more(json, db);
      };
      call.send(object_response(write, status));
    });
  });
}

/// It has been accepted, so it is reported even if this scheduler cannot see it through.
void report_backfill_when_made(Call& call, BackfillId id, const std::vector<Phrase>& warnings) {
  const auto write_first_runs = [id, warnings](JsonWriter& json, store::Connection& db) {
    write_warnings(json, warnings);
    std::vector<RunId> fires;
    for (const auto& date : store::list_backfill_dates(db, id, {}, {max_fires_of_a_backfill}).items)
      fires.push_back(date.fire);
    write_page(json, store::Page<store::ListedRun>{store::find_runs(db, fires)}, write_run);
  };
  const Call::Step report = answer_with_backfill(call, id, 202, write_first_runs);
  call.change([id](const Scheduler&) { return Lookup{.backfill = id}; },
              [report](Change&) { return Call::Step(report); },
              [report](const Error&) { report(); });
}

void start_backfill(Call& call, Backfill draft, std::vector<Phrase> warnings) {
  const std::size_t rows = draft.unmade.size();
  call.change([rows](const Scheduler&) { return Lookup{.rows = rows}; },
              [&call, draft = std::move(draft),
               warnings = std::move(warnings)](Change& change) -> Call::Step {
                const Job job = permitted_job(call, change.core, draft.job);
                const BackfillId id = change.core.backfill(draft);
                change.audit(job_action(
                    "job.backfill", job,
                    fmt::format("backfill {}: {} fires from {} to {}", id, draft.unmade.size(),
                                format_time(draft.from), format_time(draft.to))));
                return [&call, id, warnings] { report_backfill_when_made(call, id, warnings); };
              });
}

/// What someone about to start it would want to know.
std::vector<Phrase> warnings_for(store::Connection& db, const Backfill& planned,
                                 const DueTimeRule& rule) {
  std::vector<Phrase> warnings;
  constexpr std::size_t recent_backfills = 20;
  for (const auto& listed : store::list_backfills(db, {}, planned.job, {recent_backfills}).items) {
    const Backfill& other = listed.backfill;
    if (listed.state() != RunState::running || other.to < planned.from || other.from > planned.to)
      continue;
    warnings.push_back(Phrase("backfill_overlaps",
                              "Backfill {backfill} is still going in this range, so the dates that "
                              "both have run twice",
                              other.ref.id));
  }
  const auto is_covered = [&](Time due) {
    return rule.calendar->covers(rule.schedule.zone().date_of(due));
  };
  if (rule.calendar && !planned.unmade.empty() &&
      !(is_covered(planned.unmade.front()) && is_covered(planned.unmade.back()))) {
    warnings.push_back(Phrase("backfill_outside_calendar",
                              "The calendar {calendar} has no holidays for some of these years, so "
                              "every weekday of them counts",
                              rule.calendar->name));
  }
  return warnings;
}

void write_plan(JsonWriter& json, const Backfill& planned, const Zone& zone) {
  json.field("dry_run", true).field("from", planned.from).field("to", planned.to);
  json.field("timezone", zone.name()).field("total", planned.unmade.size());
  json.field("times", planned.unmade).key("scheduled_dates").begin_array();
  for (const Time due : planned.unmade) json.value(format_date(zone.date_of(due)));
  json.end_array();
}

void post_backfill(Call& call) {
  const JsonMembers body(call.body(), {"from", "to", "concurrency", "dry_run"});
  const RangeEnd from(body.at("from"));
  const RangeEnd to(body.at("to"));
  const bool dry_run = body.find("dry_run") && body.at("dry_run").boolean();
  Backfill draft{.job = call.id(), .actor = call.caller().actor()};
  if (const auto v = body.find("concurrency"))
    draft.ref.concurrency = static_cast<std::int32_t>(v->integer(1, max_backfill_concurrency));

  call.visit([=, &call](const Scheduler& core) {
    permitted_job(call, core, draft.job);
    call.work([=, &call, rule = core.due_time_rule(draft.job), now = core.now().wall] {
      const Zone& zone = rule.schedule.zone();
      Backfill planned = draft;
      planned.from = from.first(zone);
      planned.to = to.last(zone, now);
      planned.unmade = past_due_times(rule, planned.from, planned.to, now);
      call.read([=, &call, &zone](store::Connection& db) {
        std::vector<Phrase> warnings = warnings_for(db, planned, rule);
        if (!dry_run) return start_backfill(call, planned, std::move(warnings));
        call.send(object_response([&](JsonWriter& json) {
          write_plan(json, planned, zone);
          write_warnings(json, warnings);
        }));
      });
    });
  });
}

void get_backfills(Call& call) {
  call.read([&call](store::Connection& db) {
    const Query query = call.query();
    call.send(page_response(
        store::list_backfills(db, call.groups(), query.integer("job"), query.paging()),
        write_backfill));
  });
}

void get_backfill(Call& call) {
  call.read([&call](store::Connection& db) {
    call.send(object_response(permitted_backfill(call, db, call.id()), write_backfill));
  });
}

void get_backfill_dates(Call& call) {
  const std::vector<RunState> states = call.query().choices<RunState>("state");
  for (const RunState state : states) {
    if (std::ranges::count(store::date_states, state) > 0) continue;
    throw Error(Cause::invalid,
                phrases::not_a_choice("pending, running, succeeded, failed, cancelled"), "state");
  }
  call.read([&call, states](store::Connection& db) {
    const Backfill backfill = permitted_backfill(call, db, call.id()).backfill;
    call.send(object_response([&](JsonWriter& json) {
      write_backfill_grid(json, db, backfill,
                          store::list_backfill_dates(db, call.id(), states, call.query().paging()),
                          [&](std::string_view group) { return call.allowed_in(group); });
    }));
  });
}

void cancel_backfill(Call& call) {
  call.body().allow_only({});
  call.read([&call](store::Connection& db) {
    const Backfill backfill = permitted_backfill(call, db, call.id()).backfill;
    call.change([&call](const Scheduler&) { return Lookup{.backfill = call.id()}; },
                [&call, backfill](Change& change) {
                  for (const auto& shape : change.core.shapes_in_backfill(backfill.ref.id))
                    require_rights_on_steps(call, change.core, *shape);
                  change.core.cancel_backfill(backfill, call.caller().actor());
                  change.audit(backfill_action("backfill.cancel", backfill, ""));
                  return answer_with_backfill(call, call.id(), 200);
                });
  });
}

/// One rerun of a backfill, which takes its dates a commit at a time.
struct Repairing {
  Backfill backfill;
  /// Two calls that read the store before either commits would fire a date twice.
  JobClaims::Claim claim;
  store::Paging paging{dates_repaired_in_commit};
  std::vector<BackfillRepair> dates;
  std::int64_t repaired = 0;
  bool ran_out_of_room = false;
};

void finish_repair(Call& call, Repairing& repairing) {
  repairing.claim.reset();
  if (repairing.repaired == 0) {
    throw Error(Cause::conflict, Phrase("backfill_has_no_failure",
                                        "no date of the backfill has failed or been cancelled"));
  }
  answer_with_backfill(
      call, call.id(), 202,
      [count = repairing.repaired, is_cut = repairing.ran_out_of_room](JsonWriter& json, auto&) {
        json.field("rerun", count).field_if_set("more_to_rerun", is_cut);
      })();
}

void read_dates_to_repair(store::Connection& db, Repairing& repairing) {
  const store::Page<store::BackfillDate> page = store::list_backfill_dates(
      db, repairing.backfill.ref.id, {RunState::failed, RunState::cancelled}, repairing.paging);
  repairing.paging.cursor = page.next_cursor;
  repairing.dates.clear();
  store::FlowReader flows(db);
  for (const store::BackfillDate& date : page.items) {
    if (flows.has_enough_to_rerun())
      return void(repairing.paging.cursor = std::to_string(to_millis(date.scheduled_at)));
    repairing.dates.push_back(
        {date.scheduled_at, flows.to_rerun(date.has_flow ? date.fire : 0), date.fire});
  }
}

/// Stops for good where the group has no more room, so that a later call goes on there.
void repair_dates(const Call& call, Change& change, Repairing& repairing) {
  permitted_job(call, change.core, repairing.backfill.job);
  for (const BackfillRepair& date : repairing.dates) {
    if (date.flow) require_rights_on_steps(call, change.core, *date.flow->shape);
  }
  std::int64_t count = 0;
  for (const BackfillRepair& date : repairing.dates) {
    try {
      change.core.repair(repairing.backfill, date, call.caller().actor());
      if (!date.flow) change.rerun_fires.push_back(date.fire);
      ++count;
    } catch (const Error& error) {
      if (error.cause() == Cause::conflict) continue;  // Someone else has just rerun it.
      if (error.cause() != Cause::overloaded || repairing.repaired + count == 0) throw;
      repairing.paging.cursor.clear();
      repairing.ran_out_of_room = true;
      break;
    }
  }
  repairing.repaired += count;
  if (count == 0) return;
  change.audit(
      backfill_action("backfill.rerun", repairing.backfill, fmt::format(": {} dates", count)));
}

void repair_next_dates(Call& call, const std::shared_ptr<Repairing>& repairing) {
  call.read([&call, repairing](store::Connection& db) {
    read_dates_to_repair(db, *repairing);
    constexpr std::size_t rows_of_date = 4;
    const std::size_t rows = rows_of_date * repairing->dates.size();
    call.change([rows](const Scheduler&) { return Lookup{.rows = rows}; },
                [&call, repairing](Change& change) -> Call::Step {
                  // A refusal gives it up before the answer goes out.
                  JobClaims::Claim claim = std::move(repairing->claim);
                  repair_dates(call, change, *repairing);
                  repairing->claim = std::move(claim);
                  return [&call, repairing] {
                    repairing->paging.cursor.empty() ? finish_repair(call, *repairing)
                                                     : repair_next_dates(call, repairing);
                  };
                });
  });
}

void rerun_backfill(Call& call) {
  call.body().allow_only({});
  call.read([&call](store::Connection& db) {
    Backfill backfill = permitted_backfill(call, db, call.id()).backfill;
    JobClaims::Claim claim = claim_reruns(call, backfill.job);
    repair_next_dates(
        call, std::make_shared<Repairing>(Repairing{std::move(backfill), std::move(claim)}));
  });
}

}  // namespace

Routes backfill_routes() {
  return {
      {"POST", "/jobs/{id}/backfill", group_operator, post_backfill},
      {"GET", "/backfills", group_viewer, get_backfills, {"job", "group", "limit", "cursor"}},
      {"GET", "/backfills/{id}", group_viewer, get_backfill},
      {"GET",
       "/backfills/{id}/dates",
       group_viewer,
       get_backfill_dates,
       {"state", "limit", "cursor"}},
      {"POST", "/backfills/{id}/cancel", group_operator, cancel_backfill},
      {"POST", "/backfills/{id}/rerun", group_operator, rerun_backfill},
  };
}

}  // namespace rota::api
