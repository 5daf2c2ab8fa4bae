#include "scheduler/alerts/lane.hpp"

#include <future>
#include <memory>
#include <random>
#include <utility>

#include "common/log.hpp"
#include "scheduler/alerts/channel_store.hpp"

namespace rota::alerts {
namespace {

constexpr std::size_t max_waiting_tests = 3;
/// Someone waits for the answer, perhaps through a follower or a proxy.
constexpr Duration longest_test = 25s;

double draw_jitter() {
  std::random_device device;
  return std::uniform_real_distribution<>()(device);
}

}  // namespace

bool commit_patiently(Engine& engine, const std::atomic<bool>& stopping,
                      const std::function<void(store::Connection&)>& work) {
  while (engine.leading()) {
    const auto outcome = std::make_shared<std::promise<bool>>();
    std::future<bool> committed = outcome->get_future();
    engine.submit(
        [work, outcome](Turn& turn) -> Engine::Answer {
          turn.write(work);
          return [outcome] { outcome->set_value(true); };
        },
        [outcome](const Error&) { outcome->set_value(false); });
    // A commit may be retried for as long as the disk is full, and that must not hold up a stop.
    while (committed.wait_for(250ms) != std::future_status::ready) {
      if (stopping) return false;
    }
    if (committed.get()) return true;
    if (stopping) return false;
    std::this_thread::sleep_for(500ms);
  }
  return false;
}

Lane::Lane(Services& services, std::string channel, const std::atomic<bool>& stopping)
    : services_(services), channel_(std::move(channel)), stopping_(stopping) {}

Lane::~Lane() {
  {
    const std::lock_guard lock(mutex_);
    changed_.notify_all();
  }
  for (Worker* worker : {&sender_, &tester_}) {
    if (worker->thread.joinable()) worker->thread.join();
  }
}

void Lane::wake() {
  const std::lock_guard lock(mutex_);
  alerts_waiting_ = true;
  rouse(sender_, &Lane::work_on_alerts);
}

void Lane::reconsider(std::string_view changed) {
  const std::lock_guard lock(mutex_);
  if (changed != channel_ && changed != lender_) return;
  edited_ = true;
  pace_.forgive();
  changed_.notify_all();
}

void Lane::test(Tested done) {
  const std::lock_guard lock(mutex_);
  if (tests_.size() >= max_waiting_tests) {
    throw Error(Cause::overloaded,
                Phrase("channel_tests_waiting", "earlier tests of this channel are still waiting"));
  }
  tests_.push_back(std::move(done));
  rouse(tester_, &Lane::work_on_tests);
}

void Lane::rouse(Worker& worker, void (Lane::*work)()) {
  if (worker.working) return;
  if (worker.thread.joinable()) worker.thread.join();
  worker.thread = std::thread(work, this);
  worker.working = true;
}

void Lane::work_on_alerts() {
  std::unique_lock lock(mutex_);
  while (!stopping_ && alerts_waiting_) {
    if (const Tick due = pace_.next_alert(); read_clocks().steady < due) {
      changed_.wait_until(lock, due);
      continue;
    }
    alerts_waiting_ = false;
    lock.unlock();
    bool more = true;
    try {
      more = send_alerts();
    } catch (const std::exception& failure) {
      log::warning("cannot read the alerts for channel {}: {}", channel_, failure.what());
      std::this_thread::sleep_for(1s);
    }
    lock.lock();
    alerts_waiting_ |= more;
  }
  sender_.working = false;
}

void Lane::work_on_tests() {
  std::unique_lock lock(mutex_);
  while (!stopping_ && !tests_.empty()) {
    if (const Tick due = pace_.next_call(); read_clocks().steady < due) {
      changed_.wait_until(lock, due);
      continue;
    }
    const Tested done = std::move(tests_.front());
    tests_.pop_front();
    lock.unlock();
    send_test(done);
    lock.lock();
  }
  tester_.working = false;
}

void Lane::send_test(const Tested& done) {
  const Tick deadline = read_clocks().steady + longest_test;
  Receipt receipt;
  try {
    Channel channel;
    services_.store.read([&](store::Connection& db) { channel = usable_channel(db, channel_); });
    receipt = send(channel, {.id = "rota-test-" + random_token(8)},
                   {.exhausted = [&] { return stopping_ || read_clocks().steady > deadline; }});
  } catch (const std::exception& failure) {
    receipt = {Receipt::Verdict::rejected, failure.what()};
  }
  done(receipt);
}

bool Lane::send_alerts() {
  if (!services_.engine.leading()) return false;
  edited_ = false;
  Channel channel;
  std::optional<Receipt> unusable;
  store::WaitingCounts waiting;
  services_.store.read([&](store::Connection& db) {
    try {
      channel = usable_channel(db, channel_);
    } catch (const Error& error) {
      if (error.cause() == Cause::unavailable) throw;
      unusable = {Receipt::Verdict::rejected, error.what()};
    }
    waiting = store::count_waiting(db, channel_);
  });
  if (waiting.all == 0 || !pack_next(channel.kind, waiting)) return false;
  Message message;
  services_.store.read([&](store::Connection& db) { message = read_packed(db, channel_); });
  if (message.notices.empty()) return true;

  const Parcel parcel{channel_, message.id, waiting.all};
  const Patience patience{.exhausted = [this] { return stopping_.load(); },
                          .outdated = [this] { return edited_ || !services_.engine.leading(); }};
  const Receipt receipt = unusable ? *unusable : send(channel, std::move(message), patience);
  const bool outdated = patience.outdated();
  const Now now = read_clocks();
  std::unique_lock lock(mutex_);
  if (receipt.verdict == Receipt::Verdict::try_again && (stopping_ || outdated)) {
    pace_.forgive();  // The failure says nothing of the channel as it is now.
    return true;
  }
  const Time next_attempt = now.wall + std::max(pace_.next_alert() - now.steady, Duration{});
  lock.unlock();
  if (!receipt.error.empty()) log::warning("alert channel {}: {}", channel_, receipt.error);
  commit_patiently(services_.engine, stopping_, [=](store::Connection& db) {
    record_receipt(db, parcel, receipt, now.wall, next_attempt);
  });
  return true;
}

bool Lane::pack_next(Kind kind, store::WaitingCounts waiting) {
  const Now now = read_clocks();
  std::unique_lock lock(mutex_);
  const Packing packing =
      plan_packing(kind, waiting, pace_.should_combine(waiting.all, now.steady));
  lock.unlock();
  return packing.more == 0 ||
         commit_patiently(services_.engine, stopping_,
                          [channel = channel_, packing, now](store::Connection& db) {
                            pack(db, channel, packing, now.wall);
                          });
}

Receipt Lane::send(const Channel& channel, Message message, const Patience& patience) {
  const std::string& url = services_.options.public_url;
  message.dashboard = url.substr(0, url.find_last_not_of('/') + 1);
  std::unique_lock lock(mutex_);
  lender_ = channel.via;
  lock.unlock();
  Receipt receipt = transfer(channel, message, patience);
  lock.lock();
  pace_.called(channel.kind, receipt, read_clocks().steady, draw_jitter());
  changed_.notify_all();
  return receipt;
}

}  // namespace rota::alerts
