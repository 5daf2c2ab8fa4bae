#include "executor/reporter.hpp"

#include "common/log.hpp"

namespace rota::executor {

Reporter::Reporter(const Options& options, http::Loop& loop, Link& link, Outbox& outbox,
                   std::function<void(bool)> on_answer)
    : options_(options),
      loop_(loop),
      link_(link),
      outbox_(outbox),
      on_answer_(std::move(on_answer)) {}

void Reporter::flush() {
  if (paused_ || !problem_.empty()) outbox_.save();
  if (paused_ || busy_) return;
  Report report{.group = options_.group, .id = options_.id};
  if (!outbox_.prepare(report, report_bytes_)) return;
  busy_ = true;
  std::string body = encode(report);
  sent_bytes_ = body.size();
  cancel_ = link_.post(report_path, std::move(body), 20s,
                       [this, serial = ++serial_](const http::Reply& reply) {
                         if (serial == serial_) answered(reply);
                       });
}

void Reporter::answered(const http::Reply& reply) {
  cancel_ = nullptr;
  const bool acknowledged = reply.answered() && reply.response.status == 200;
  if (acknowledged) {
    outbox_.confirm();
    problem_.clear();
    report_bytes_ = std::min(usual_report_bytes, report_bytes_ + report_bytes_ / 64);
    busy_ = false;
  } else {
    // A proxy may take less than the scheduler, and may hang up rather than say so.
    const bool too_large = reply.answered() && reply.response.status == 413;
    if (too_large || reply.delivery == http::Reply::Delivery::unknown) {
      report_bytes_ = std::max<std::size_t>(report_bytes_ / 2, 512);
    }
    const std::string problem = describe_failure(reply);
    if (std::exchange(problem_, problem) != problem) {
      log::warning("keeping results for later: {}: {}", link_.url(), problem);
    }
    loop_.after(link_.retry_pause(), [this, serial = serial_] {
      if (serial != serial_) return;
      busy_ = false;
      flush();
    });
  }
  // A trickle of log waits for the next flush(), since each report costs the scheduler a commit.
  if (!acknowledged || outbox_.has_results() || sent_bytes_ >= report_bytes_ / 16) flush();
  on_answer_(acknowledged);
}

void Reporter::pause() {
  paused_ = true;
  busy_ = false;
  ++serial_;
  if (cancel_) std::exchange(cancel_, nullptr)();
}

void Reporter::resume() {
  paused_ = false;
  flush();
}

}  // namespace rota::executor
