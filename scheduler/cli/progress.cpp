#include "scheduler/cli/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "common/text.hpp"
#include "common/time.hpp"

namespace rota::cli {

Progress::Progress(std::string label) : text_(std::move(label)), thread_([this] { show(); }) {}

Progress::~Progress() {
  {
    const std::lock_guard lock(mutex_);
    ended_ = true;
  }
  ending_.notify_one();
  thread_.join();
}

void Progress::update(std::string_view label, std::int64_t done, std::int64_t total) {
  const std::lock_guard lock(mutex_);
  text_ = total > 0 ? fmt::format("{}: {} of {}", label, done, total)
                    : fmt::format("{}: {}", label, done);
}

void Progress::update(std::string label) {
  const std::lock_guard lock(mutex_);
  text_ = std::move(label);
}

void Progress::show() {
  const bool terminal = isatty(STDERR_FILENO) != 0;
  const Duration interval = terminal ? 500ms : 5s;
  Duration elapsed{};
  std::unique_lock lock(mutex_);
  while (!ending_.wait_for(lock, interval, [this] { return ended_; })) {
    elapsed += interval;
    fmt::print(stderr, "{}{} ({} s){}", terminal ? "\r" : "", printable(text_), elapsed / 1s,
               terminal ? "\x1b[K" : "\n");
  }
  if (terminal && elapsed > 0s) fmt::print(stderr, "\r\x1b[K");
}

}  // namespace rota::cli
