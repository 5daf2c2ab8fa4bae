#pragma once

#include <functional>
#include <string>

#include "common/http/client.hpp"
#include "executor/keepers.hpp"
#include "executor/link.hpp"
#include "executor/outbox.hpp"

namespace rota::executor {

/// Empties the outbox and the keepers', one report at a time. Whatever comes up meanwhile shares
/// the next one, so batches grow with the load and an idle executor waits for nothing. For the
/// loop's thread.
class Reporter {
 public:
  /// `on_answer` is called after each report, with whether it was acknowledged.
  Reporter(const Options& options, http::Loop& loop, Link& link, Outbox& outbox, Keepers& keepers,
           std::function<void(bool)> on_answer);

  /// Sends what there is, unless a report is under way.
  void flush();
  /// Gives up on the report under way, and sends nothing until resume(). Meanwhile, flush() saves.
  void pause();
  void resume();

 private:
  void answered(const http::Reply& reply);
  void fit_size_to_line();

  const Options& options_;
  http::Loop& loop_;
  Link& link_;
  Outbox& outbox_;
  Keepers& keepers_;
  std::function<void(bool)> on_answer_;

  Outbox::Size size_;
  std::size_t sent_bytes_ = 0;
  Tick sent_at_;
  /// Tells the answers and timers of abandoned reports apart.
  std::uint64_t serial_ = 0;
  http::Client::Cancel cancel_;
  std::string problem_;
  bool busy_ = false;
  bool paused_ = true;
};

}  // namespace rota::executor
