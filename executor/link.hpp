#pragma once

#include <functional>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "common/http/client.hpp"
#include "executor/include/rota/executor.hpp"

namespace rota::executor {

/// The way to the scheduler: one of several URLs at a time. Only the loop's thread may use it.
class Link {
 public:
  /// Throws Error if a URL or the CA file is unusable.
  Link(http::Loop& loop, const Options& options);

  http::Client::Cancel post(std::string_view path, std::string body, Duration timeout,
                            std::function<void(http::Reply)> done);
  /// The same for an answer that may be large. `timeout` starts again with each piece of it, and
  /// `on_piece` is told.
  void post_and_listen(std::string_view path, std::string body, Duration timeout,
                       std::function<void()> on_piece, std::function<void(http::Reply)> done);
  const std::string& url() const { return clients_[current_]->base_url(); }
  std::size_t url_count() const { return clients_.size(); }

  /// Long enough for a heartbeat that is held, and short enough to get away from a URL that hangs.
  Duration heartbeat_timeout() const;
  void succeeded();
  /// Logs the problem, unless it is old news, and moves on to the next URL.
  /// Returns how long to wait before trying it.
  Duration failed(const std::string& problem);
  /// A short time that differs from call to call, so that executors do not come back in step.
  Duration retry_pause();

 private:
  struct Complaint {
    std::string problem;
    Tick at;
  };

  http::Request request_for(std::string_view path, std::string body) const;

  std::string authorization_;
  std::vector<std::unique_ptr<http::Client>> clients_;
  std::vector<Complaint> complaints_;
  std::size_t current_ = 0;
  std::size_t failures_ = 0;
  std::size_t timeouts_ = 0;
  Tick last_failure_or_success_;
  bool connected_ = false;
  std::minstd_rand random_{std::random_device()()};
};

/// Whether a refusal is Rota's own, and not that of a proxy or of some other server.
bool is_from_scheduler(const http::Response& refusal);
/// Says in plain words why this is not the answer that was hoped for.
std::string describe_failure(const http::Reply& reply);

}  // namespace rota::executor
