#pragma once

#include <functional>
#include <string>

#include "common/http/client.hpp"
#include "executor/link.hpp"
#include "executor/outbox.hpp"

namespace rota::executor {

/// Empties the outbox, one report at a time. Whatever comes up meanwhile shares the next one, so
/// batches grow with the load and an idle executor waits for nothing. For the loop's thread.
class Reporter {
 public:
  /// `on_answer` is called after each report, with whether it was acknowledged.
  Reporter(const Options& options, http::Loop& loop, Link& link, Outbox& outbox,
           std::function<void(bool)> on_answer);

  /// Sends what there is, unless a report is under way.
  void flush();
  /// Gives up on the report under way, and sends nothing until resume(). Meanwhile, flush() saves.
  void pause();
  void resume();

 private:
  void answered(const http::Reply& reply);

  const Options& options_;
  http::Loop& loop_;
  Link& link_;
  Outbox& outbox_;
  std::function<void(bool)> on_answer_;

  /// Under the megabyte that nginx takes by default. Only a long backlog of results makes more.
  static constexpr std::size_t usual_report_bytes = 512 << 10;
  std::size_t report_bytes_ = usual_report_bytes;
  std::size_t sent_bytes_ = 0;
  /// Tells the answers and timers of abandoned reports apart.
  std::uint64_t serial_ = 0;
  http::Client::Cancel cancel_;
  std::string problem_;
  bool busy_ = false;
  bool paused_ = true;
};

}  // namespace rota::executor
