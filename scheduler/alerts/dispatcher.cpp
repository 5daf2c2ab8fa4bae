#include "scheduler/alerts/dispatcher.hpp"

#include <map>
#include <utility>

#include "common/log.hpp"
#include "common/phrases.hpp"
#include "scheduler/alerts/lane.hpp"

namespace rota::alerts {

/// One thread looks for the channels that have alerts waiting, and wakes their lanes.
struct Dispatcher::State final : Listener {
  explicit State(Services& given) : services(given) {}

  void on_lead(Scheduler& /*core*/) override { ask_for_search(); }
  void on_commit(Scheduler& /*core*/, const Batch& batch) override {
    if (!batch.alerts.empty()) ask_for_search();
  }

  void ask_for_search() {
    const std::lock_guard lock(search_mutex);
    search_wanted = true;
    search_asked.notify_one();
  }

  void keep_searching() {
    std::unique_lock lock(search_mutex);
    const auto stopped = [this] { return stopping.load(); };
    for (;;) {
      search_asked.wait(lock, [this] { return stopping || search_wanted; });
      // Alerts that come together are found together, and a storm costs few searches.
      if (search_asked.wait_for(lock, 100ms, stopped)) return;
      search_wanted = false;
      lock.unlock();
      const bool searched = search();
      lock.lock();
      if (searched) continue;
      search_wanted = true;
      search_asked.wait_for(lock, 2s, stopped);
    }
  }

  bool search() {
    try {
      std::vector<store::WaitingChannel> waiting;
      services.store.read([&](store::Connection& db) { waiting = store::waiting_channels(db); });
      std::string unknown;
      for (const store::WaitingChannel& channel : waiting) {
        if (channel.exists) {
          with_lane(channel.name, [](Lane& lane) { lane.wake(); });
        } else {
          unknown = channel.name;
        }
      }
      if (unknown.empty()) return true;
      log::warning("alerts cannot be delivered: there is no channel named {}", unknown);
      // Search once more, since the channel may have been created meanwhile.
      if (commit_patiently(services.engine, stopping, store::fail_unknown_channels))
        ask_for_search();
      return true;
    } catch (const std::exception& failure) {
      log::warning("cannot look for waiting alerts: {}", failure.what());
      return !services.engine.leading();
    }
  }

  template <class Use>
  void with_lane(const std::string& channel, Use use) {
    const std::lock_guard lock(lanes_mutex);
    if (stopping) throw Error(Cause::unavailable, phrases::stopping());
    use(lanes.try_emplace(channel, services, channel, stopping).first->second);
  }

  Services& services;
  std::atomic<bool> stopping = false;

  std::mutex search_mutex;
  std::condition_variable search_asked;
  bool search_wanted = false;
  std::thread searcher;

  std::mutex lanes_mutex;
  std::map<std::string, Lane> lanes;
};

Dispatcher::Dispatcher(Services& services) : state_(std::make_unique<State>(services)) {
  services.engine.add_listener(*state_);
  state_->searcher = std::thread([state = state_.get()] { state->keep_searching(); });
}

Dispatcher::~Dispatcher() { stop(); }

void Dispatcher::test(const std::string& channel, std::function<void(const Receipt&)> done) {
  state_->with_lane(channel, [&](Lane& lane) { lane.test(std::move(done)); });
}

void Dispatcher::channel_changed(const std::string& channel) {
  const std::lock_guard lock(state_->lanes_mutex);
  for (auto& entry : state_->lanes) entry.second.reconsider(channel);
}

void Dispatcher::alert_requeued() { state_->ask_for_search(); }

void Dispatcher::stop() {
  if (state_->stopping.exchange(true)) return;
  state_->ask_for_search();
  state_->searcher.join();
  std::map<std::string, Lane> lanes;  // They end outside the lock, which the core's thread takes.
  const std::lock_guard lock(state_->lanes_mutex);
  lanes.swap(state_->lanes);
}

}  // namespace rota::alerts
