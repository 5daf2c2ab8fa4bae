#include "scheduler/api/views/ring_summary.hpp"

#include <algorithm>

#include "scheduler/api/responses.hpp"
#include "scheduler/core/assignment.hpp"
#include "scheduler/core/codec.hpp"
#include "scheduler/core/ring_schemes.hpp"

namespace rota::api {
namespace {

constexpr std::size_t pictured_points = 2048;
constexpr std::size_t pictured_jobs = 500;

struct Load {
  double share = 0;
  std::int64_t jobs = 0;
};

/// An executor of either placement.
struct MemberRow {
  std::size_t index = 0;
  int weight = 1;
  std::optional<Load> current;
  std::optional<Load> supposed;
};
using MemberRows = std::map<std::string, MemberRow>;

void add_loads(MemberRows& rows, const Placement& placement, std::optional<Load> MemberRow::*side) {
  std::vector<std::int64_t> jobs(placement.members.size());
  for (const std::int32_t owner : placement.owners) {
    if (owner != Placement::nowhere) ++jobs[owner];
  }
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    MemberRow& row = rows[placement.members[i].id];
    row.weight = placement.members[i].profile->weight;
    row.*side = Load{placement.shares[i], jobs[i]};
  }
}

void write_member(JsonWriter& json, const MemberRows::value_type& member) {
  const MemberRow& row = member.second;
  const Load current = row.current.value_or(Load());
  const Load supposed = row.supposed.value_or(Load());
  const std::string_view change = !row.current ? "added" : !row.supposed ? "removed" : "";
  json.field("id", member.first).field("weight", row.weight).field("change", unless_empty(change));
  json.field("share", supposed.share).field("jobs", supposed.jobs);
  json.field("current_share", current.share).field("current_jobs", current.jobs);
}

void write_picture(JsonWriter& json, const GroupCopy& group, const WhatIf& what_if,
                   const MemberRows& rows) {
  const Placement& placement = *what_if.supposed;
  const Ring ring = ring_of(group.ring, placement.members);
  const auto write_place = [&](double position, std::size_t member) {
    json.field("position", position).field("member", rows.at(placement.members[member].id).index);
  };
  json.key("picture").begin_object().field("point_count", ring.point_count());
  write_objects(json, "points", ring.picture(pictured_points),
                [&](JsonWriter&, const RingPoint& at) { write_place(at.position, at.member); });

  std::vector<std::size_t> sample;
  const std::size_t count = std::min(group.jobs.size(), pictured_jobs);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t job = i * group.jobs.size() / count;
    if (placement.owner_of(job)) sample.push_back(job);
  }
  write_objects(json, "jobs", sample, [&](JsonWriter&, std::size_t i) {
    const Job& job = group.jobs[i];
    const auto owner = static_cast<std::size_t>(placement.owners[i]);
    const auto place = ring.place(hash_key_of(job), [&](std::size_t m) { return m == owner; });
    json.field("job", job.id).field("job_name", job.spec->name).field("moved", what_if.moves(i));
    write_place(place.value_or(KeyPlace()).position, owner);
  });
  json.end_object();
}

}  // namespace

void write_ring_summary(JsonWriter& json, const GroupCopy& group, const WhatIf& what_if) {
  MemberRows rows;
  add_loads(rows, *what_if.current, &MemberRow::current);
  add_loads(rows, *what_if.supposed, &MemberRow::supposed);
  std::size_t index = 0;
  for (auto& member : rows) member.second.index = index++;
  std::int64_t moved = 0;
  for (std::size_t job = 0; job < group.jobs.size(); ++job) moved += what_if.moves(job) ? 1 : 0;

  write_ring(json.key("ring"), group.ring);
  json.field("probes", probe_count(group.ring.scheme)).field("jobs", group.jobs.size());
  json.field("other_jobs", group.other_jobs).field("moved", moved);
  json.field("unassigned", std::ranges::count(what_if.supposed->owners, Placement::nowhere));
  write_objects(json, "members", rows, write_member);
  write_picture(json, group, what_if, rows);
}

}  // namespace rota::api
