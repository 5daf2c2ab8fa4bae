#include <algorithm>
#include <atomic>

#include "common/text.hpp"
#include "scheduler/api/responses.hpp"
#include "scheduler/api/routes/routes.hpp"
#include "scheduler/api/routes/shared.hpp"

namespace rota::api {
namespace {

constexpr std::int64_t log_piece_bytes = 256 << 10;

/// A run's log at one moment, wherever it is kept. It lasts for the callback that gets it.
struct LogSource {
  /// See store::read_log.
  std::function<LogChunk(std::int64_t offset, std::size_t max_bytes)> read;
  std::int64_t size = 0;
  bool finished = false;
  /// How long a follower waits before it looks again.
  Duration pause = 100ms;

  /// The first offset at or after this one that does not split a character.
  std::int64_t boundary_from(std::int64_t offset) const {
    if (offset <= 0 || offset >= size) return std::clamp<std::int64_t>(offset, 0, size);
    const std::string next = read(offset, 3).text;
    return offset +
           (std::find_if_not(next.begin(), next.end(), continues_character) - next.begin());
  }
};

/// Sends a log a piece at a time, each once the client has taken the one before.
class LogSender : public std::enable_shared_from_this<LogSender> {
 public:
  explicit LogSender(Call& call)
      : call_(call.shared_from_this()),
        offset_(call.query().integer("offset").value_or(0)),
        limit_(call.query().integer("limit", 1)),
        tail_(call.query().integer("tail")),
        follow_(call.query().boolean("follow").value_or(false)) {
    if (tail_ && call.query().text("offset")) {
      throw Error(Cause::invalid, Phrase("tail_and_offset", "give this or offset, not both"),
                  "tail");
    }
    if (follow_ && limit_)
      throw Error(Cause::invalid, Phrase("limit_and_follow", "does not go with follow"), "limit");
  }

  void look() {
    if (*gone_) return;
    call_->work([self = shared_from_this(), &call = *call_] {
      // A stream can outlast its caller's rights.
      if (call.streaming()) {
        call.context().credentials.update();
        call.admit();
      }
      call.context().services.store.read([&](store::Connection& db) { self->open_log(db); });
    });
  }

 private:
  void open_log(store::Connection& db) {
    const Run run = permitted_run(*call_, db, call_->id()).run;
    CalledExecutors* const called = call_->context().services.called_executors;
    if (called != nullptr && run.log_size == 0 && !run.executor.empty()) {
      return ask_executor(*called, run);
    }
    const auto read = [&](std::int64_t offset, std::size_t max_bytes) {
      return store::read_log(db, run.id, offset, max_bytes);
    };
    send_from({read, run.log_size, is_finished(run.state)});
  }

  void ask_executor(CalledExecutors& called, const Run& run) {
    const auto self = shared_from_this();
    const auto use = [self,
                      finished = is_finished(run.state)](std::optional<std::string_view> log) {
      const std::string_view text = log.value_or("");
      const auto read = [&](std::int64_t offset, std::size_t max_bytes) {
        return LogChunk{0, offset, std::string(text.substr(offset, max_bytes))};
      };
      LogSource source{read, std::ssize(text), finished};
      if (log) source.pause = 1s;
      self->call_->run([&] { self->send_from(source); });
    };
    called.read_log(run, use, [self](const Error& error) { self->call_->refuse(error); });
  }

  /// Settles which part is wanted, and says so.
  http::Response head_for(const LogSource& log) {
    if (tail_) offset_ = log.boundary_from(log.size - *tail_);
    if (!follow_) {
      const std::int64_t rest = std::max<std::int64_t>(log.size - offset_, 0);
      end_ = std::max(offset_, log.boundary_from(offset_ + std::min(rest, limit_.value_or(rest))));
    }
    http::Response head{200,
                        {{"Content-Type", "text/plain; charset=utf-8"},
                         {"X-Log-Offset", std::to_string(offset_)},
                         {"X-Log-Size", std::to_string(log.size)},
                         {"X-Log-Complete", log.finished ? "true" : "false"}}};
    // Without the first, nginx would hold a live log back.
    follow_ ? head.headers.emplace_back("X-Accel-Buffering", "no")
            : head.headers.emplace_back("X-Log-Next-Offset", std::to_string(end_));
    return head;
  }

  std::string next_piece(const LogSource& log) {
    const std::int64_t end = std::min(end_, log.size);
    if (offset_ >= end) return {};
    LogChunk chunk = log.read(offset_, std::min(end - offset_, log_piece_bytes));
    // Retention may have taken the log, and then there is nothing more to wait for.
    if (chunk.text.empty() || chunk.offset >= end) {
      offset_ = end;
      return {};
    }
    chunk.text.resize(std::min(std::ssize(chunk.text), end - chunk.offset));
    offset_ = chunk.offset + std::ssize(chunk.text);
    return std::move(chunk.text);
  }

  void send_from(const LogSource& log) {
    http::Response head = call_->streaming() ? http::Response() : head_for(log);
    std::string piece = next_piece(log);
    const bool caught_up = offset_ >= std::min(end_, log.size);
    const bool done = caught_up && (!follow_ || log.finished);
    const http::Responder& responder = call_->responder();
    if (!call_->streaming()) {
      if (done) {
        head.body = std::move(piece);
        return call_->send(std::move(head));
      }
      responder->on_abort([gone = gone_] { *gone = true; });
      call_->begin_stream(std::move(head));
    }
    const auto go_on = [self = shared_from_this(), done, pause = caught_up ? log.pause : 0ms] {
      if (done) return self->call_->responder()->end_stream();
      self->call_->context().services.loop.after(
          pause, [self] { self->call_->run([&] { self->look(); }); });
    };
    piece.empty() ? go_on() : responder->write(std::move(piece), go_on);
  }

  std::shared_ptr<Call> call_;
  std::int64_t offset_;
  std::int64_t end_ = no_maximum;
  std::optional<std::int64_t> limit_;
  std::optional<std::int64_t> tail_;
  bool follow_;
  /// Shared on its own, since the exchange must not keep its sender alive.
  std::shared_ptr<std::atomic<bool>> gone_ = std::make_shared<std::atomic<bool>>(false);
};

void get_log(Call& call) { std::make_shared<LogSender>(call)->look(); }

}  // namespace

Routes log_routes() {
  return {{"GET", "/runs/{id}/log", group_viewer, get_log, {"offset", "limit", "tail", "follow"}}};
}

}  // namespace rota::api
