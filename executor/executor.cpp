#include <fmt/core.h>

#include <atomic>
#include <csignal>
#include <stdexcept>

#include "executor/agent.hpp"
#include "executor/file.hpp"
#include "executor/include/rota/executor.hpp"
#include "executor/settings.hpp"

namespace rota::executor {
namespace {

std::atomic<const Wakeup*> wakeup_for_signals;

/// While it lives, SIGTERM and SIGINT signal a Wakeup.
class SignalRelay {
 public:
  explicit SignalRelay(const Wakeup& wakeup) {
    const Wakeup* none = nullptr;
    if (!wakeup_for_signals.compare_exchange_strong(none, &wakeup)) {
      throw std::runtime_error("only one executor of a process may have drain_on_signals");
    }
    struct sigaction action {};
    action.sa_handler = [](int) {
      if (const Wakeup* const target = wakeup_for_signals) target->signal();
    };
    action.sa_flags = SA_RESTART;
    ::sigaction(SIGTERM, &action, &terminate_);
    ::sigaction(SIGINT, &action, &interrupt_);
  }
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;

  ~SignalRelay() {
    ::sigaction(SIGTERM, &terminate_, nullptr);
    ::sigaction(SIGINT, &interrupt_, nullptr);
    wakeup_for_signals = nullptr;
  }

 private:
  struct sigaction terminate_ {};
  struct sigaction interrupt_ {};
};

}  // namespace

struct Executor::State {
  Options options;
  NamedHandlers handlers;
  /// Signalled for each drain() and hand_over(), and when the agent has ended.
  Wakeup wakeup;
  std::atomic<int> hand_overs = 0;
  bool has_handed_over = false;

  void add(const std::string& name, NamedHandler handler) {
    if (name.empty() || name.size() > 255) {
      throw std::invalid_argument("a handler's name must be 1 to 255 bytes long");
    }
    if (!handlers.emplace(name, std::move(handler)).second) {
      throw std::invalid_argument(fmt::format("there is already a handler \"{}\"", name));
    }
  }
};

Executor::Executor(Options options) : state_(std::make_unique<State>()) {
  state_->options = std::move(options);
  handle_inline("noop", [](Context&) {});
}

Executor::~Executor() = default;

void Executor::handle(const std::string& name, Handler handler) {
  state_->add(name, {NamedHandler::Kind::on_own_thread, std::move(handler)});
}

void Executor::handle_inline(const std::string& name, Handler handler) {
  state_->add(name, {NamedHandler::Kind::on_network_thread, std::move(handler)});
}

void Executor::handle_command(const std::string& name, std::string command) {
  state_->add(name, {NamedHandler::Kind::command, nullptr, std::move(command)});
}

void Executor::drain() { state_->wakeup.signal(); }

void Executor::hand_over() {
  ++state_->hand_overs;
  state_->wakeup.signal();
}

bool Executor::has_handed_over() const { return state_->has_handed_over; }

void Executor::run() {
  const Options options = complete(state_->options);
  reserve_descriptors(options.slots);
  std::optional<SignalRelay> relay;
  if (options.drain_on_signals) relay.emplace(state_->wakeup);

  std::string failure;
  std::atomic<bool> ended = false;
  http::Loop loop;
  Agent agent(options, state_->handlers, loop, [&](std::string reason) {
    failure = std::move(reason);
    ended = true;
    state_->wakeup.signal();
  });
  loop.post([&agent] { agent.start(); });
  bool is_drained = false;
  for (state_->wakeup.wait(); !ended; state_->wakeup.wait()) {
    const bool hands_over = state_->hand_overs > 0 && state_->hand_overs-- > 0;
    is_drained = is_drained || !hands_over;
    loop.post([&agent, hands_over] { hands_over ? agent.hand_over() : agent.drain(); });
  }
  loop.stop();
  relay.reset();
  // A drain that came too late for the agent still means that none is to follow.
  while (state_->wakeup.take()) is_drained = is_drained || state_->hand_overs-- <= 0;
  state_->hand_overs = 0;
  state_->has_handed_over = agent.is_handing_over() && !is_drained;
  if (!failure.empty()) throw std::runtime_error(failure);
}

}  // namespace rota::executor
