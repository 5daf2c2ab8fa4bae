#include "executor/reporter.hpp"

#include "common/log.hpp"

namespace rota::executor {

Reporter::Reporter(const Options& options, http::Loop& loop, Link& link, Outbox& outbox,
                   Keepers& keepers, std::function<void(bool)> on_answer)
    : options_(options),
      loop_(loop),
      link_(link),
      outbox_(outbox),
      keepers_(keepers),
      on_answer_(std::move(on_answer)) {}

void Reporter::flush() {
  if (paused_ || !problem_.empty()) outbox_.save();
  if (paused_ || busy_) return;
  Report report{.group = options_.group, .id = options_.id};
  const bool has_own = outbox_.prepare(report, size_);
  if (!keepers_.prepare(report) && !has_own) return;
  sent_at_ = read_clocks().steady;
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
    fit_size_to_line();
    keepers_.confirm(size_);
    busy_ = false;
  } else {
    // A proxy may take less than the scheduler, and may hang up rather than say so.
    const bool too_large = reply.answered() && reply.response.status == 413;
    if (too_large || reply.delivery == http::Reply::Delivery::unknown) {
      size_.bytes = std::max<std::size_t>(size_.bytes / 2, 512);
    }
    keepers_.withdraw(size_);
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
  if (!acknowledged || outbox_.has_results() || keepers_.has_report() ||
      sent_bytes_ >= size_.log_bytes / 16)
    flush();
  on_answer_(acknowledged);
}

// Results wait for the report that is under way, so on a slow line it must hold little log.
void Reporter::fit_size_to_line() {
  constexpr Duration usual_time = 400ms;
  constexpr std::size_t least_log_bytes = 32 << 10;
  size_.bytes = std::min(Outbox::Size().bytes, size_.bytes + size_.bytes / 64);
  if (sent_bytes_ < size_.log_bytes / 2) return;
  const Duration took = read_clocks().steady - sent_at_;
  if (took < usual_time) size_.log_bytes = std::min(2 * size_.log_bytes, Outbox::Size().bytes);
  if (took > 2 * usual_time) size_.log_bytes = std::max(size_.log_bytes / 2, least_log_bytes);
}

void Reporter::pause() {
  paused_ = true;
  busy_ = false;
  ++serial_;
  keepers_.withdraw(size_);
  if (cancel_) std::exchange(cancel_, nullptr)();
}

void Reporter::resume() {
  paused_ = false;
  flush();
}

}  // namespace rota::executor
