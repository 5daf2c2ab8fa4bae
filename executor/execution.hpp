#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>

#include "common/protocol.hpp"
#include "executor/include/rota/executor.hpp"
#include "executor/output_writer.hpp"
#include "executor/run_log.hpp"

namespace rota::executor {

/// Thrown by work that has done nothing of the task, so that another executor may try.
struct NeverBegan : std::runtime_error {
  using std::runtime_error::runtime_error;
};

Result refusal_of(const Start& start, std::string reason);
/// Such as 2027-03-01.
std::string scheduled_date_of(const Start& start);

/// One run on this executor, shared by the thread that does its work and the network thread.
class Execution {
 public:
  /// Throwing fails the run.
  using Work = std::function<void(Execution&)>;

  /// Throws Error if the start's `log_encoding` is unknown here.
  Execution(Start order, Spool& spool, bool stoppable);

  /// Moved out of `start`, so that work which has passed them on can free them.
  TextMap inputs;
  const Start start;
  const std::shared_ptr<RunLog> log;

  /// Does the work on this thread.
  Result perform(const Work& work);
  /// After perform(): the output, if it is too large for the result.
  std::unique_ptr<RunOutput> take_large_output() { return std::move(output_); }
  /// Asks the work to stop. The first reason becomes the result, unless the work has ended.
  void stop(Outcome outcome, std::string message);
  std::stop_token stop_token() const { return stop_.get_token(); }

  // For the work.
  OutputWriter begin_output(const std::string& encoding) const { return {spool_, start, encoding}; }
  /// From OutputWriter::finish(). One that was too long fails the run.
  void set_output(std::unique_ptr<RunOutput> output);
  void set_exit_code(int code) { result_.exit_code = code; }
  void set_usage(const Usage& usage) { result_.usage = usage; }
  /// The work came to its own end, so a stop from now on changes nothing.
  void settle();
  /// Fails the run, with the last line of its log after `what`.
  [[noreturn]] void fail_with_log(const std::string& what);

 private:
  void put_output_in_result();

  Spool& spool_;
  std::mutex mutex_;
  std::stop_source stop_;
  Result result_;
  std::unique_ptr<RunOutput> output_;
  bool stopped_ = false;
  bool settled_ = false;
  bool output_too_long_ = false;
};

}  // namespace rota::executor
