#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

namespace rota::cli {

/// While it exists, says on standard error that slow work is going on: on one line that a
/// terminal redraws, or else on a new line every five seconds. Quick work shows nothing.
class Progress {
 public:
  explicit Progress(std::string label);
  ~Progress();

  /// A `total` of zero is unknown.
  void update(std::string_view label, std::int64_t done, std::int64_t total = 0);
  void update(std::string label);

 private:
  void show();

  std::mutex mutex_;
  std::condition_variable ending_;
  std::string text_;
  bool ended_ = false;
  std::thread thread_;
};

}  // namespace rota::cli
