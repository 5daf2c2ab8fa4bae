#include <algorithm>
#include <cctype>

#include "scheduler/api/responses.hpp"
#include "scheduler/api/routes/routes.hpp"
#include "scheduler/api/routes/shared.hpp"
#include "scheduler/api/views/ring_summary.hpp"
#include "scheduler/core/assignment.hpp"

namespace rota::api {
namespace {

constexpr std::size_t most_added_executors = 100;
constexpr std::size_t listed_moves = 100;

using GroupHandler = void (*)(Call&, const GroupCopy&, Placements&);

/// Copies the group on the core's thread, and hands it to `handle` on a worker.
auto with_group_copy(const std::shared_ptr<Placements>& placements, GroupHandler handle) {
  return [placements, handle](Call& call) {
    call.visit([&call, placements, handle](const Scheduler& core) {
      auto group = std::make_shared<GroupCopy>(core, permitted_group(call, core, call.segment()));
      call.work([&call, placements, handle, group = std::move(group)] {
        group->keep_hashed_jobs();
        handle(call, *group, *placements);
      });
    });
  };
}

WhatIf what_if_of(const Query& query, const GroupCopy& group, Placements& placements) {
  Members members = group.online();
  const auto current = placements.of(group, members);
  for (const std::string& id : query.all("remove")) {
    if (!group.known.contains(id)) {
      throw Error(Cause::invalid,
                  Phrase("executor_not_in_group", "the group has no executor \"{executor}\"", id),
                  "remove");
    }
    members.erase(id);
  }
  const std::vector<std::string> added = query.all("add");
  const auto weight = query.integer("weight", 1, max_ring_weight);
  if (added.size() > most_added_executors) {
    throw Error(Cause::invalid,
                Phrase("too_many_added_executors", "at most {limit} at once", most_added_executors),
                "add");
  }
  for (const std::string& id : added) {
    Executor& executor = members[id] = group.executor_named(id);
    if (weight) executor.profile.edit().weight = static_cast<int>(*weight);
  }
  return {current, placements.of(group, members)};
}

bool mentions(std::string_view text, std::string_view part) {
  const auto same = [](unsigned char a, unsigned char b) {
    return std::tolower(a) == std::tolower(b);
  };
  return std::search(text.begin(), text.end(), part.begin(), part.end(), same) != text.end();
}

/// The positions in `group.jobs` of those that the query asks for.
std::vector<std::size_t> matching_jobs(const Query& query, const GroupCopy& group,
                                       const WhatIf& what_if) {
  const auto moving = query.boolean("moving");
  const auto executor = query.text("executor");
  const auto text = query.text("q");
  std::vector<std::size_t> matches;
  for (std::size_t i = 0; i < group.jobs.size(); ++i) {
    const Job& job = group.jobs[i];
    if (moving && what_if.moves(i) != *moving) continue;
    if (executor && what_if.supposed->owner_of(i) != *executor) continue;
    if (text && !mentions(job.spec->name, *text) && std::to_string(job.id) != *text) continue;
    matches.push_back(i);
  }
  return matches;
}

void send_assignments(Call& call, const GroupCopy& group, Placements& placements) {
  const Query query = call.query();
  const WhatIf what_if = what_if_of(query, group, placements);
  const std::vector<std::size_t> matches = matching_jobs(query, group, what_if);
  const JobId after = query.integer("cursor").value_or(0);
  const auto first = std::ranges::partition_point(
      matches, [&](std::size_t job) { return group.jobs[job].id <= after; });
  const auto last = first + std::min<std::ptrdiff_t>(matches.end() - first, query.paging().limit);
  store::Page<std::size_t> page{{first, last}};
  if (last != matches.end()) page.next_cursor = std::to_string(group.jobs[page.items.back()].id);

  const Placement& placement = *what_if.supposed;
  const Ring ring = ring_of(group.ring, placement.members);
  const auto write = [&](JsonWriter& json, std::size_t i) {
    const Job& job = group.jobs[i];
    const std::string key = hash_key_of(job);
    const auto next = ring.owner(key, [&](std::size_t member) {
      return std::cmp_not_equal(member, placement.owners[i]) &&
             can_run(placement.members[member], *job.spec);
    });
    json.field("job", job.id).field("job_name", job.spec->name).field("hash_key", key);
    json.field("executor", placement.owner_of(i));
    json.field("next_executor", unless_empty(next ? placement.members[*next].id : ""));
    json.field("current_executor", what_if.current->owner_of(i));
  };
  call.send(object_response(
      [&](JsonWriter& json) { write_page(json.field("total", matches.size()), page, write); }));
}

void send_ring(Call& call, const GroupCopy& group, Placements& placements) {
  const WhatIf what_if = what_if_of(call.query(), group, placements);
  call.send(object_response([&](JsonWriter& json) { write_ring_summary(json, group, what_if); }));
}

void write_moves(JsonWriter& json, const GroupCopy& group, const WhatIf& change) {
  std::vector<std::size_t> moved;
  for (std::size_t job = 0; job < group.jobs.size(); ++job) {
    if (change.moves(job)) moved.push_back(job);
  }
  json.field("moved", moved.size());
  moved.resize(std::min(moved.size(), listed_moves));
  write_objects(json, "jobs", moved, [&](JsonWriter&, std::size_t i) {
    json.field("job", group.jobs[i].id).field("job_name", group.jobs[i].spec->name);
    json.field("from", change.current->owner_of(i)).field("to", change.supposed->owner_of(i));
  });
}

/// Undoes the changes one by one, from the present membership backwards.
void send_membership(Call& call, const GroupCopy& group, Placements& placements) {
  const store::Paging paging{
      static_cast<std::size_t>(call.query().integer("limit", 1, 50).value_or(10))};
  store::Page<MembershipChange> changes;
  call.context().services.store.read([&](store::Connection& db) {
    changes.items = store::list_membership_changes(db, std::vector{call.segment()}, paging).items;
  });
  Members members = group.online();
  call.send(page_response(changes, [&](JsonWriter& json, const MembershipChange& change) {
    call.give_up_if_abandoned();
    members[change.executor] = group.executor_named(change.executor);
    const auto with = placements.of(group, members);
    auto member = members.extract(change.executor);
    const auto without = placements.of(group, members);
    if (!change.joined) members.insert(std::move(member));
    json.field("at", change.at).field("executor", change.executor);
    json.field("joined", change.joined).field("cause", change.cause);
    json.field("cause_code", unless_empty(change.cause_code));
    json.field("cause_arguments", change.cause_arguments);
    write_moves(json, group, change.joined ? WhatIf{without, with} : WhatIf{with, without});
  }));
}

void send_distribution(Call& call, store::Connection& db) {
  const auto runs = store::list_runs(db, {std::vector{call.segment()}}, {1000}).items;
  std::map<std::pair<Route, std::string>, std::int64_t> counts;
  for (const store::ListedRun& listed : runs) {
    if (!listed.run.executor.empty()) ++counts[{listed.run.route, listed.run.executor}];
  }
  call.send(object_response([&](JsonWriter& json) {
    write_objects(json.field("runs", runs.size()), "items", counts, [&](auto&, const auto& count) {
      json.field("route", count.first.first).field("executor", count.first.second);
      json.field("runs", count.second);
    });
  }));
}

void get_distribution(Call& call) {
  call.visit([&call](const Scheduler& core) {
    permitted_group(call, core, call.segment());
    call.read([&call](store::Connection& db) { send_distribution(call, db); });
  });
}

}  // namespace

Routes assignment_routes() {
  const auto placements = std::make_shared<Placements>();
  const auto on = [&](GroupHandler handle) { return with_group_copy(placements, handle); };
  const std::vector<std::string_view> what_if{"add", "weight", "remove"};
  std::vector<std::string_view> listing = what_if;
  listing.insert(listing.end(), {"moving", "executor", "q", "limit", "cursor"});
  return {
      {"GET", "/groups/{name}/assignments", group_viewer, on(send_assignments), listing},
      {"GET", "/groups/{name}/ring", group_viewer, on(send_ring), what_if},
      {"GET", "/groups/{name}/membership", group_viewer, on(send_membership), {"limit"}},
      {"GET", "/groups/{name}/distribution", group_viewer, get_distribution},
  };
}

}  // namespace rota::api
