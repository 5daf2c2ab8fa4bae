#include "scheduler/xxl_job/fleet.hpp"

#include <algorithm>

#include "common/phrases.hpp"

namespace rota::xxl_job {
namespace {

constexpr std::size_t max_peers = 10'000;

/// The caller learns only that its credentials are wrong. The administrator sees which.
const Group& authenticate(const Scheduler& core, const Registration& registration,
                          Refusals& refusals) {
  const Group* group = core.find_group(registration.key.group);
  if (group != nullptr && group->accepts(registration.token, core.now().wall)) return *group;
  refusals.add(registration.key.group, registration.key.id, registration.ip,
               group == nullptr ? "no group has this app's name; create it or import it"
               : registration.token.empty()
                   ? "it sent no access token; set its accessToken to the group's token"
                   : "its access token is not the group's token");
  throw Error(Cause::unauthenticated,
              Phrase("xxl_job_wrong_token_or_app",
                     "The access token is wrong, or no group has this app's name. The "
                     "administrator can see which on Rota's executors page."));
}

/// Only Java executors have a code for a timeout. The others report a failure.
bool ran_out_of_time(const Scheduler& core, const Run& run) {
  const Job* job = core.find_job(run.job);
  return job != nullptr && job->spec->timeout > 0ms && run.started_at &&
         core.now().wall - *run.started_at >= job->spec->timeout;
}

void require_group_token(const Scheduler& core, std::string_view token) {
  const auto accepts = [&](const Group& group) { return group.accepts(token, core.now().wall); };
  if (std::ranges::none_of(core.groups(), accepts)) {
    throw Error(Cause::unauthenticated,
                Phrase("xxl_job_wrong_token", "The access token is wrong."));
  }
}

}  // namespace

Fleet::Fleet(Services& services, Refusals& refusals) : services_(services), refusals_(refusals) {}

void Fleet::add(Scheduler& core, const Registration& registration) {
  const ExecutorKey& key = registration.key;
  const Group& group = authenticate(core, registration, refusals_);
  if (!group.addresses.empty() && !lists(group, key.id)) {
    // As in XXL-JOB, a fixed list is the whole membership, and registering is not an error.
    return refusals_.add(key.group, key.id, registration.ip,
                         "the group has a fixed list of addresses, and this one is not on it");
  }
  const bool known = peers_.contains(key);
  try {
    peer_for(core, key).on_registration(core, registration.token, registration.named_app,
                                        registration.ip);
  } catch (const Error& error) {
    if (!known) peers_.erase(key);
    refusals_.add(key.group, key.id, registration.ip, error.what());
    throw;
  }
}

void Fleet::remove(Scheduler& core, const Registration& registration) {
  const Group& group = authenticate(core, registration, refusals_);
  const auto peer = peers_.find(registration.key);
  if (peer == peers_.end() || lists(group, registration.key.id)) return;
  peer->second.take_out(core, {"unregistered", "it removed its registration"});
  refusals_.clear(registration.key.group, registration.key.id);
  peers_.erase(peer);
}

bool Fleet::take_results(Scheduler& core, std::string_view token, std::vector<Result> results) {
  // A callback names neither group nor executor, so each run says whose it is.
  std::vector<Report> reports;
  bool all_reached = true;
  for (Result& result : results) {
    const Run* run = core.find_run(result.run);
    if (run == nullptr || run->executor.empty()) continue;
    if (reports.empty() || reports.back().id != run->executor ||
        reports.back().group != run->group) {
      const Executor* executor = core.find_executor({run->group, run->executor});
      if (executor == nullptr || executor->protocol != Protocol::xxl_job) continue;
      if (!core.find_group(run->group)->accepts(token, core.now().wall)) {
        all_reached = false;
        continue;
      }
      reports.push_back({run->group, run->executor});
    }
    if (result.outcome == Outcome::failed && ran_out_of_time(core, *run)) {
      result.outcome = Outcome::timed_out;
    }
    result.sequence = run->sequence;
    reports.back().results.push_back(std::move(result));
  }
  if (reports.empty()) require_group_token(core, token);
  for (Report& report : reports) core.report(std::move(report));
  return all_reached;
}

std::string Fleet::token_for(const Scheduler& core, const ExecutorKey& key) const {
  const auto peer = peers_.find(key);
  return peer != peers_.end() ? peer->second.token() : core.find_group(key.group)->token;
}

Peer& Fleet::peer_for(Scheduler& core, const ExecutorKey& key) {
  if (const auto known = peers_.find(key); known != peers_.end()) return known->second;
  if (peers_.size() >= max_peers) {
    throw Error(Cause::overloaded, Phrase("xxl_job_too_many_executors",
                                          "{limit} executors are registered already", max_peers));
  }
  auto link = std::make_shared<Link>(services_.loop, key.id, services_.options.ca_file,
                                     [this, key](Link& from, News news) {
                                       post({key, from.shared_from_this(), std::move(news)});
                                     });
  return peers_.try_emplace(key, key, std::move(link), services_.options.core, refusals_, core)
      .first->second;
}

void Fleet::adopt(Scheduler& core, const ExecutorKey& key) {
  try {
    peer_for(core, key).probe(core);
  } catch (const Error& error) {
    refusals_.add(key.group, key.id, "", error.what());
  }
}

void Fleet::adopt_listed(Scheduler& core, const Group& group) {
  for (const std::string& address : group.addresses) adopt(core, {group.name, address});
}

bool Fleet::wind_down(Scheduler& core, bool give_up) {
  winding_down_ = true;
  bool all_sent = true;
  for (auto& [key, peer] : peers_) {
    if (!peer.link().has_open_starts()) continue;
    all_sent = false;
    if (give_up)
      peer.take_out(core, {"silent_at_stop", "it was not answering when the scheduler stopped"});
  }
  return all_sent;
}

void Fleet::on_lead(Scheduler& core) {
  for (const ExecutorStatus& status : core.executors("")) {
    const Executor& executor = status.executor;
    const bool in_use = executor.state != ExecutorState::offline || status.running > 0;
    if (executor.protocol == Protocol::xxl_job && in_use) {
      adopt(core, {executor.group, executor.id});
    }
  }
  for (const Group& group : core.groups()) adopt_listed(core, group);
  callback_refused_ = true;  // Those that were sent while no scheduler led.
}

void Fleet::on_follow() {
  for (auto& [key, peer] : peers_) peer.abandon();
  peers_.clear();
  backlog_.clear();
}

void Fleet::on_commit(Scheduler& core, const Batch& batch) {
  for (const Group& changed : batch.groups) {
    if (const Group* group = core.find_group(changed.name)) adopt_listed(core, *group);
  }
  if (!batch.groups.empty()) next_probe_ = {};
}

void Fleet::on_round(Scheduler& core) {
  read_letters(core);
  if (winding_down_) return;
  if (core.now().steady >= next_probe_) probe_all(core);
  for (ExecutorKey& key : core.take_ready(Protocol::xxl_job)) backlog_.insert(std::move(key));
  std::erase_if(backlog_, [&](const ExecutorKey& key) {
    const auto peer = peers_.find(key);
    if (core.find_executor(key) == nullptr) return true;
    return peer != peers_.end() && !peer->second.dispatch(core);
  });
}

void Fleet::probe_all(Scheduler& core) {
  const Tick now = core.now().steady;
  next_probe_ = now + probe_interval(services_.options.core);
  const bool results_pending = callback_refused_.exchange(false);
  for (auto next = peers_.begin(); next != peers_.end();) {
    auto& [key, peer] = *next;
    const Group* group = core.find_group(key.group);
    const Phrase cause = group == nullptr ? phrases::group_deleted() : peer.expiry(*group, now);
    if (cause.text.empty()) {
      if (results_pending) peer.await_resent_results(core);
      peer.probe(core);
      ++next;
    } else {
      peer.take_out(core, cause);
      next = peers_.erase(next);
    }
  }
}

void Fleet::post(Letter letter) {
  {
    const std::lock_guard lock(mutex_);
    letters_.push_back(std::move(letter));
    if (letters_.size() > 1) return;
  }
  // If the visit is refused, the next round reads them.
  services_.engine.visit([this](Scheduler& core) { read_letters(core); }, [](const Error&) {});
}

void Fleet::read_letters(Scheduler& core) {
  std::vector<Letter> letters;
  {
    const std::lock_guard lock(mutex_);
    letters.swap(letters_);
  }
  for (Letter& letter : letters) {
    if (core.find_group(letter.from.group) == nullptr) continue;
    const auto peer = peers_.find(letter.from);
    try {
      if (auto result = std::move(letter.news.result)) {
        // It holds even if the executor has left meanwhile.
        core.report(
            {.group = letter.from.group, .id = letter.from.id, .results = {std::move(*result)}});
      } else if (peer != peers_.end() && &peer->second.link() == letter.link.get()) {
        peer->second.on_news(core, letter.news);
      }
    } catch (const Error& error) {
      refusals_.add(letter.from.group, letter.from.id, "", error.what());
    }
  }
}

}  // namespace rota::xxl_job
