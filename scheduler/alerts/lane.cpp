#include "scheduler/alerts/lane.hpp"

#include <future>
#include <memory>
#include <random>
#include <utility>

#include "common/log.hpp"
#include "scheduler/alerts/channel_store.hpp"
#include "scheduler/alerts/transfer.hpp"

namespace rota::alerts {
namespace {

constexpr std::size_t max_waiting_tests = 3;
constexpr std::int64_t alerts_a_webhook = 100;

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
    changed_.notify_one();
  }
  if (thread_.joinable()) thread_.join();
}

void Lane::wake() {
  const std::lock_guard lock(mutex_);
  alerts_waiting_ = true;
  rouse();
}

void Lane::reconsider(std::string_view changed) {
  const std::lock_guard lock(mutex_);
  if (changed != channel_ && changed != lender_) return;
  pace_.forgive();
  changed_.notify_one();
}

void Lane::test(Tested done) {
  const std::lock_guard lock(mutex_);
  if (tests_.size() >= max_waiting_tests) {
    throw Error(Cause::overloaded,
                Phrase("channel_tests_waiting", "earlier tests of this channel are still waiting"));
  }
  tests_.push_back(std::move(done));
  rouse();
}

void Lane::rouse() {
  changed_.notify_one();
  if (working_) return;
  if (thread_.joinable()) thread_.join();
  thread_ = std::thread([this] { work(); });
  working_ = true;
}

void Lane::work() {
  std::unique_lock lock(mutex_);
  while (!stopping_ && (alerts_waiting_ || !tests_.empty())) {
    const Tick due = tests_.empty() ? pace_.next_alert() : pace_.next_call();
    if (read_clocks().steady < due) {
      changed_.wait_until(lock, due);
    } else if (!tests_.empty()) {
      const Tested done = std::move(tests_.front());
      tests_.pop_front();
      lock.unlock();
      send_test(done);
      lock.lock();
    } else {
      alerts_waiting_ = false;
      lock.unlock();
      const bool more = send_alerts();
      lock.lock();
      alerts_waiting_ |= more;
    }
  }
  working_ = false;
}

void Lane::send_test(const Tested& done) {
  Receipt receipt;
  try {
    Channel channel;
    services_.store.read([&](store::Connection& db) { channel = usable_channel(db, channel_); });
    receipt = send(channel, {.id = "rota-test-" + random_token(8)});
  } catch (const std::exception& failure) {
    receipt = {Receipt::Verdict::rejected, failure.what()};
  }
  done(receipt);
}

bool Lane::send_alerts() {
  if (!services_.engine.leading()) return false;
  Channel channel;
  std::optional<Receipt> unusable;
  Parcel parcel;
  try {
    services_.store.read([&](store::Connection& db) {
      try {
        channel = usable_channel(db, channel_);
      } catch (const Error& error) {
        if (error.cause() == Cause::unavailable) throw;
        unusable = {Receipt::Verdict::rejected, error.what()};
      }
      parcel = pack(db, channel.kind);
    });
  } catch (const std::exception& failure) {
    log::warning("cannot read the alerts for channel {}: {}", channel_, failure.what());
    std::this_thread::sleep_for(1s);
    return true;
  }
  if (parcel.message.notices.empty()) return false;

  const Receipt receipt = unusable ? *unusable : send(channel, std::exchange(parcel.message, {}));
  if (receipt.verdict == Receipt::Verdict::try_again && stopping_) return false;
  if (!receipt.error.empty()) log::warning("alert channel {}: {}", channel_, receipt.error);
  const Now now = read_clocks();
  std::unique_lock lock(mutex_);
  const Time next_attempt = now.wall + std::max(pace_.next_alert() - now.steady, Duration{});
  lock.unlock();
  commit_patiently(services_.engine, stopping_, [=](store::Connection& db) {
    record_receipt(db, parcel, receipt, now.wall, next_attempt);
  });
  return true;
}

Parcel Lane::pack(store::Connection& db, Kind kind) {
  const std::int64_t waiting = store::count_waiting(db, channel_);
  // A program gets every alert in full. People get one at a time, or a list of all.
  std::int64_t most = alerts_a_webhook;
  if (kind != Kind::webhook) {
    const std::lock_guard lock(mutex_);
    most = pace_.should_combine(waiting, read_clocks().steady) ? waiting : 1;
  }
  Parcel parcel = pack_parcel(db, channel_, most);
  parcel.waiting = waiting;
  return parcel;
}

Receipt Lane::send(const Channel& channel, Message message) {
  const std::string& url = services_.options.public_url;
  message.dashboard = url.substr(0, url.find_last_not_of('/') + 1);
  Receipt receipt = transfer(channel, message, stopping_);
  const std::lock_guard lock(mutex_);
  lender_ = channel.via;
  pace_.called(channel.kind, receipt, read_clocks().steady, draw_jitter());
  return receipt;
}

}  // namespace rota::alerts
