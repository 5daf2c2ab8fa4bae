#include "scheduler/core/ring.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <map>

#include "scheduler/cli/commands.hpp"
#include "scheduler/cli/progress.hpp"
#include "scheduler/cli/resource.hpp"

namespace rota::cli {
namespace {

struct RingTrial {
  std::vector<RingMember> members;
  std::vector<std::string> keys;
  std::optional<int> virtual_nodes;
};

/// An absent scheme is plain modulo.
using Placement = std::optional<RingScheme>;

/// For each key, the name of its owner.
std::vector<std::string> place_keys(const RingTrial& trial, Placement scheme,
                                    const std::vector<RingMember>& members) {
  const Ring ring({scheme.value_or(RingScheme::balanced), trial.virtual_nodes}, members);
  std::vector<std::string> owners;
  owners.reserve(trial.keys.size());
  for (const std::string& key : trial.keys) {
    owners.push_back(scheme ? ring.members()[ring.owner(key).value_or(0)].name
                            : members[XXH3_64bits(key.data(), key.size()) % members.size()].name);
  }
  return owners;
}

double share_moved(const std::vector<std::string>& before, const std::vector<std::string>& after) {
  std::size_t moved = 0;
  for (std::size_t i = 0; i < before.size(); ++i) moved += before[i] != after[i] ? 1 : 0;
  return static_cast<double>(moved) / static_cast<double>(before.size());
}

struct RingScore {
  std::string scheme;
  /// Loads, as multiples of the mean.
  double busiest = 0;
  double idlest = 0;
  double moved_on_join = 0;
  double moved_on_leave = 0;
};

RingScore score_placement(const RingTrial& trial, Placement scheme) {
  const std::vector<std::string> owners = place_keys(trial, scheme, trial.members);
  std::map<std::string, double> loads;
  for (const RingMember& member : trial.members) loads[member.name] = 0;
  for (const std::string& owner : owners) ++loads[owner];
  const auto [idlest, busiest] = std::ranges::minmax_element(
      loads, [](const auto& a, const auto& b) { return a.second < b.second; });
  const double mean = static_cast<double>(owners.size()) / static_cast<double>(loads.size());

  std::vector<RingMember> more = trial.members;
  more.push_back({"the-newcomer"});
  const std::vector<RingMember> fewer(trial.members.begin() + 1, trial.members.end());
  return {std::string(scheme ? name_of(*scheme) : "modulo"), busiest->second / mean,
          idlest->second / mean, share_moved(owners, place_keys(trial, scheme, more)),
          share_moved(owners, place_keys(trial, scheme, fewer))};
}

std::vector<RingScore> score_all(const RingTrial& trial) {
  const Progress progress("Hashing");
  std::vector<RingScore> scores;
  for (std::size_t i = 0; i < names_of(RingScheme{}).size(); ++i) {
    scores.push_back(score_placement(trial, static_cast<RingScheme>(i)));
  }
  scores.push_back(score_placement(trial, std::nullopt));
  const auto count = static_cast<double>(trial.members.size());
  scores.push_back({"(ideal)", 1, 1, 1 / (count + 1), 1 / count});
  return scores;
}

void print_scores(const std::vector<RingScore>& scores, bool as_json) {
  JsonWriter json;
  json.begin_array();
  std::vector<Row> rows{{"SCHEME", "BUSIEST", "IDLEST", "MOVED ON JOIN", "MOVED ON LEAVE"}};
  for (const RingScore& score : scores) {
    json.begin_object().field("scheme", score.scheme).field("busiest", score.busiest);
    json.field("idlest", score.idlest).field("moved_on_join", score.moved_on_join);
    json.field("moved_on_leave", score.moved_on_leave).end_object();
    rows.push_back({score.scheme, fmt::format("{:.3f}", score.busiest),
                    fmt::format("{:.3f}", score.idlest),
                    fmt::format("{:.1f}%", 100 * score.moved_on_join),
                    fmt::format("{:.1f}%", 100 * score.moved_on_leave)});
  }
  print_raw(as_json ? json.end_array().take() + '\n' : format_table(std::move(rows)));
}

struct RingFlags {
  int members = 10;
  int keys = 100'000;
  int virtual_nodes = 0;
  std::vector<std::string> names;
  bool json = false;

  RingTrial trial() const {
    RingTrial made;
    for (const std::string& name : names) {
      if (std::ranges::count(names, name) > 1)
        throw Error(Cause::invalid, name + " is named twice");
      made.members.push_back({name});
    }
    if (names.size() == 1) throw Error(Cause::invalid, "name at least two members");
    for (int i = 1; names.empty() && i <= members; ++i) {
      made.members.push_back({fmt::format("worker-{}", i)});
    }
    for (int id = 1; id <= keys; ++id) made.keys.push_back(std::to_string(id));
    if (virtual_nodes > 0) made.virtual_nodes = virtual_nodes;
    return made;
  }
};

}  // namespace

void add_ring_command(flags::Command& rota) {
  auto& command = rota.command("ring", "Compare the hash schemes and plain modulo", fleet_heading);
  auto& given = command.keep<RingFlags>();
  command.argument("NAME", given.names, "The members' ids, instead of --members made-up ones");
  command.option("members", flags::between(given.members, 2, 1000), "How many members");
  command.option("keys", flags::between(given.keys, 1, 1'000'000),
                 "Hash the job ids from 1 to this");
  command.option("virtual-nodes", flags::between(given.virtual_nodes, 1, max_virtual_nodes),
                 "Points per member, instead of each scheme's own number");
  command.option("json", given.json, "Print JSON, for scripts");
  command
      .details(
          "Loads are multiples of the mean. One member joins, and the first one leaves.\n"
          "It needs no scheduler. For a real group, see `rota group assignments`.")
      .example("rota ring --members 5 --keys 100")
      .example("rota ring web-1 web-2 web-3");
  command.action([&] { return print_scores(score_all(given.trial()), given.json), 0; });
}

}  // namespace rota::cli
