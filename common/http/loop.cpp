#include "common/http/loop.hpp"

#include <atomic>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <mutex>
#include <thread>

#include "common/log.hpp"

namespace rota::http {

struct Loop::State {
  void run() {
    const auto keep_running = boost::asio::make_work_guard(context);
    while (!context.stopped()) {
      try {
        context.run();
      } catch (const std::exception& error) {
        log::error("network thread: {}", error.what());
      }
    }
  }

  boost::asio::io_context context{1};
  std::atomic<bool> stopped = false;
  std::once_flag joined;
  std::thread thread{[this] { run(); }};
};

Loop::Loop() : state_(std::make_unique<State>()) {}

Loop::~Loop() { stop(); }

void Loop::post(std::function<void()> work) { boost::asio::post(state_->context, std::move(work)); }

void Loop::after(Duration delay, std::function<void()> work) {
  auto timer = std::make_shared<boost::asio::steady_timer>(state_->context, delay);
  timer->async_wait([timer, work = std::move(work)](const boost::system::error_code& error) {
    if (!error) work();
  });
}

void Loop::stop() {
  state_->context.stop();
  if (is_current()) return;
  std::call_once(state_->joined, [this] { state_->thread.join(); });
  state_->stopped = true;
}

bool Loop::stopped() const { return state_->stopped; }

bool Loop::is_current() const { return state_->context.get_executor().running_in_this_thread(); }

boost::asio::io_context& Loop::context() { return state_->context; }

}  // namespace rota::http
