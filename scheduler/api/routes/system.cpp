#include <algorithm>
#include <set>

#include "scheduler/api/call.hpp"
#include "scheduler/api/openapi.hpp"
#include "scheduler/api/responses.hpp"
#include "scheduler/api/routes/routes.hpp"
#include "scheduler/api/views/views.hpp"
#include "scheduler/core/members.hpp"

namespace rota::api {
namespace {

constexpr std::int64_t max_series_points = 2000;

bool among(const store::Groups& groups, std::string_view name) {
  return !groups || std::find(groups->begin(), groups->end(), name) != groups->end();
}

/// The part of the overview that only the core knows.
struct Fleet {
  ExecutorCounts executors{};
  std::vector<std::string> groups_without_executors;
  std::vector<std::string> groups_in_maintenance;
  std::vector<std::string> calendars_running_out;
};

Fleet fleet_of(const Scheduler& core, const store::Groups& groups) {
  Fleet fleet{.calendars_running_out = core.calendars_running_out()};
  for (const Group& group : core.groups()) {
    if (!among(groups, group.name)) continue;
    if (group.maintenance_until) fleet.groups_in_maintenance.push_back(group.name);
    bool served = false;
    for (const ExecutorStatus& status : core.executors(group.name)) {
      ++fleet.executors[static_cast<std::size_t>(status.executor.state)];
      served = served || status.executor.state == ExecutorState::online;
    }
    if (!served && core.job_count(group.name) > 0) {
      fleet.groups_without_executors.push_back(group.name);
    }
  }
  return fleet;
}

OutcomeCounts outcomes_of_last_day(store::Connection& db, const store::Groups& groups) {
  const Time now = wall_now();
  OutcomeCounts counts;
  for (const Tally& tally : store::chart(db, groups, now - 24h, now + 1min, 5min)) {
    for (const RunState state : finished_states) counts[state] += tally.counts[state];
  }
  return counts;
}

void write_storage_failure(JsonWriter& json, const Call& call) {
  json.field("storage_failure",
             unless_empty(call.context().services.engine.status().storage_failure));
}

void get_overview(Call& call) {
  call.visit([&call, groups = call.groups()](const Scheduler& core) {
    call.read([&call, groups, fleet = fleet_of(core, groups)](store::Connection& db) {
      call.send(object_response([&](JsonWriter& json) {
        json.key("jobs").raw(object_json(store::count_jobs(db, {groups}), write_job_counts));
        const store::UnfinishedCounts runs = store::count_unfinished_runs(db, groups);
        json.field("pending", runs.pending).field("running", runs.running);
        write_executor_counts(json, fleet.executors);
        write_outcomes(json, "last_day", outcomes_of_last_day(db, groups));
        json.field("groups_without_executors", fleet.groups_without_executors);
        json.field("groups_in_maintenance", fleet.groups_in_maintenance);
        json.field("calendars_running_out", fleet.calendars_running_out);
        write_storage_failure(json, call);
      }));
    });
  });
}

/// A round step that gives at most about a hundred points.
Duration step_for(Duration span) {
  for (const Duration step : std::initializer_list<Duration>{1min, 5min, 15min, 1h, 2h, 6h}) {
    if (span / step <= 120) return step;
  }
  return 24h;
}

void write_point(JsonWriter& json, const Tally& tally) {
  std::optional<double> mean;
  std::optional<std::int64_t> max;
  if (tally.started > 0) {
    mean = static_cast<double>(tally.lateness_sum.count()) / static_cast<double>(tally.started);
    max = tally.lateness_max.count();
  }
  json.field("at", tally.minute);
  write_outcomes(json, "outcomes", tally.counts);
  json.field("started", tally.started).field("lateness_mean_ms", mean);
  json.field("lateness_max_ms", max);
}

void get_series(Call& call) {
  const Query query = call.query();
  const Time to = query.time("to").value_or(wall_now() + 1ms);
  const Time from = query.time("from").value_or(to - 24h);
  if (from >= to) throw from_not_before_to();
  const Duration step = query.duration("step").value_or(step_for(to - from));
  if (step < 1min || (to - from) / step > max_series_points) {
    throw Error(Cause::invalid,
                Phrase("bad_series_step", "must be at least 1m, and give at most 2000 points"),
                "step");
  }
  call.read([&call, from, to, step](store::Connection& db) {
    const auto points = store::chart(db, call.groups(), from, to, step);
    call.send(object_response([&](JsonWriter& json) {
      write_objects(json.field("step", step), "points", points, write_point);
    }));
  });
}

void get_cluster(Call& call) {
  call.visit([&call](const Scheduler& core) {
    call.work([&call, installation = core.installation(), epoch = core.epoch()] {
      const Services& services = call.context().services;
      const std::string url = services.store.leader().value_or(store::Leader()).url;
      const std::string_view database =
          services.options.store.database.empty() ? "sqlite" : "postgresql";
      call.send(object_response([&](JsonWriter& json) {
        json.field("version", std::string_view(ROTA_VERSION)).field("installation", installation);
        json.field("database", database).field("now", wall_now());
        json.key("leader").begin_object().field("url", url).field("epoch", epoch).end_object();
        write_storage_failure(json, call);
      }));
    });
  });
}

void raise_run_ids(Call& call) {
  // The bound leaves room for later ids among the integers that JavaScript can hold.
  const RunId floor = JsonMembers(call.body(), {"floor"}).at("floor").integer(0, RunId{1} << 52);
  call.change([&call, floor](Change& change) {
    change.core.raise_run_ids(floor);
    change.audit({"cluster.raise_run_ids", "", "", 0, "above " + std::to_string(floor)});
    return call.answer(no_content());
  });
}

void get_openapi(Call& call) {
  call.work([&call] {
    static const std::string document = openapi_document(all_routes());
    call.send(http::json_response(document));
  });
}

}  // namespace

Routes system_routes() {
  return {
      {"GET", "/overview", group_viewer, get_overview, {"group"}},
      {"GET", "/series", group_viewer, get_series, {"group", "from", "to", "step"}},
      {"GET", "/cluster", signed_in, get_cluster},
      {"POST", "/cluster/raise-run-ids", administrator, raise_run_ids},
      {"GET", "/openapi.json", anyone, get_openapi},
  };
}

}  // namespace rota::api
