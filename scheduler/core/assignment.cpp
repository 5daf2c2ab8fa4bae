#include "scheduler/core/assignment.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "common/names.hpp"

namespace rota {
namespace {

template <class List, class Item>
bool lists(const List& list, const Item& item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

bool offers_task(const ExecutorProfile& profile, const Task& task) {
  return match(
      task, [&](const CommandTask&) { return lists(profile.tasks, TaskKind::command); },
      [&](const ScriptTask& each) {
        return lists(profile.tasks, TaskKind::script) &&
               (profile.interpreters.empty() ? each.interpreter != "groovy"
                                             : lists(profile.interpreters, each.interpreter));
      },
      [&](const HttpTask&) { return lists(profile.tasks, TaskKind::http); },
      [&](const HandlerTask& each) {
        return std::ranges::binary_search(profile.inline_handlers, each.name) ||
               std::ranges::binary_search(profile.handlers, each.name) ||
               std::ranges::binary_search(profile.handlers, std::string("*"));
      });
}

/// Jobs that the same executors can run.
struct JobClass {
  std::vector<bool> able;
  std::vector<std::size_t> jobs;
};

/// Those with the fewest executors come first, so that others do not take their only places.
std::vector<JobClass> classify(std::span<const Executor* const> executors,
                               std::span<const Job> jobs) {
  std::map<std::vector<bool>, std::vector<std::size_t>> by_executors;
  std::map<std::string, std::vector<std::size_t>*> by_needs;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    std::vector<std::size_t>*& members = by_needs[needs_of(*jobs[i].spec)];
    if (members == nullptr) {
      std::vector<bool> able;
      for (const Executor* executor : executors) {
        able.push_back(executor != nullptr && can_run(*executor, *jobs[i].spec));
      }
      members = &by_executors[able];
    }
    members->push_back(i);
  }
  std::vector<JobClass> classes;
  classes.reserve(by_executors.size());
  for (auto& [able, members] : by_executors) classes.push_back({able, std::move(members)});
  std::ranges::stable_sort(
      classes, {}, [](const JobClass& each) { return std::ranges::count(each.able, true); });
  return classes;
}

/// How many jobs each executor may take. Its fair share of a job is its part of the weight of
/// those that can run the job.
std::vector<double> load_caps(const Ring& ring, const std::vector<JobClass>& classes) {
  std::vector<double> caps(ring.members().size());
  for (const JobClass& each : classes) {
    const auto weight = [&](std::size_t i) {
      return each.able[i] ? std::clamp(ring.members()[i].weight, 1, max_ring_weight) : 0;
    };
    double total = 0;
    for (std::size_t i = 0; i < caps.size(); ++i) total += weight(i);
    for (std::size_t i = 0; i < caps.size() && total > 0; ++i) {
      caps[i] += static_cast<double>(each.jobs.size()) * weight(i) / total;
    }
  }
  for (double& cap : caps) cap = load_cap(cap, *ring.spec().max_load_factor);
  return caps;
}

}  // namespace

double load_cap(double fair_share, double max_load_factor) {
  constexpr double rounding_error = 1e-6;
  return std::ceil(fair_share * max_load_factor - rounding_error);
}

std::vector<Ability> abilities_needed(const JobSpec& spec) {
  std::vector<Ability> needed;
  const JobOptions& options = *spec.options;
  if (!options.env.empty()) needed.push_back(Ability::env);
  if (options.secrets != Secrets{}) needed.push_back(Ability::secrets);
  if (!options.workdir.empty()) needed.push_back(Ability::workdir);
  if (!options.user.empty()) needed.push_back(Ability::user);
  if (options.limits.memory != 0) needed.push_back(Ability::memory_limit);
  if (options.limits.millicpus != 0) needed.push_back(Ability::cpu_limit);
  if (options.limits.processes != 0) needed.push_back(Ability::process_limit);
  if (!options.log_encoding.empty()) needed.push_back(Ability::log_encoding);
  if (options.has_for_each) needed.push_back(Ability::for_each);
  const auto* http = std::get_if<HttpTask>(&spec.task);
  if (http != nullptr &&
      (http->request->follow_redirects || !http->request->success_statuses.empty()))
    needed.push_back(Ability::http_options);
  return needed;
}

std::string needs_of(const JobSpec& spec) {
  std::string needs(name_of(kind_of(spec.task)));
  const auto add = [&needs](std::string_view part) { needs.append(1, '\0').append(part); };
  match(
      spec.task, [](const CommandTask&) {}, [&](const ScriptTask& each) { add(each.interpreter); },
      [](const HttpTask&) {}, [&](const HandlerTask& each) { add(each.name); });
  for (const Ability ability : abilities_needed(spec)) add(name_of(ability));
  add("");
  add(spec.options->user);
  for (const auto& [name, value] : spec.options->executor_labels) {
    add(name);
    add(value);
  }
  return needs;
}

bool can_run(const Executor& executor, const JobSpec& spec) {
  for (const Ability ability : abilities_needed(spec)) {
    if (!lists(executor.profile->abilities, ability)) return false;
  }
  for (const auto& [name, wanted] : spec.options->executor_labels) {
    const std::string* const value =
        name == "id" ? &executor.id : find_value(executor.profile->labels, name);
    if (value == nullptr || *value != wanted) return false;
  }
  const ExecutorProfile& profile = *executor.profile;
  const auto* handler = std::get_if<HandlerTask>(&spec.task);
  const bool has_process = handler != nullptr
                               ? !std::ranges::binary_search(profile.inline_handlers, handler->name)
                               : kind_of(spec.task) != TaskKind::http;
  if (!has_process && spec.options->limits != Limits()) return false;
  const std::string& user = spec.options->user;
  if (has_process && !user.empty() && profile.users && !lists(*profile.users, user)) return false;
  return offers_task(profile, spec.task);
}

std::string hash_key_of(const Job& job) {
  const std::optional<std::string>& key = job.spec->options->hash_key;
  return key ? *key : std::to_string(job.id);
}

std::vector<std::optional<std::size_t>> assign(const Ring& ring,
                                               std::span<const Executor* const> executors,
                                               std::span<const Job> jobs) {
  const std::vector<JobClass> classes = classify(executors, jobs);
  const bool capped = ring.spec().max_load_factor.has_value();
  std::vector<double> room = capped ? load_caps(ring, classes) : std::vector<double>();
  std::vector<std::optional<std::size_t>> owners(jobs.size());
  for (const JobClass& each : classes) {
    if (std::ranges::count(each.able, true) == 0) continue;
    const Ring::Accept able = [&](std::size_t i) { return each.able[i]; };
    const Ring::Accept has_room = [&](std::size_t i) { return each.able[i] && room[i] > 0; };
    for (const std::size_t job : each.jobs) {
      const std::string key = hash_key_of(jobs[job]);
      if (capped) owners[job] = ring.owner(key, has_room);
      // Overlapping labels can leave all of a job's executors full. It must still run.
      if (!owners[job]) owners[job] = ring.owner(key, able);
      if (capped) --room[*owners[job]];
    }
  }
  return owners;
}

}  // namespace rota
