#pragma once

#include <list>
#include <memory>

#include "scheduler/runtime/called_executors.hpp"
#include "scheduler/xxl_job/messages.hpp"

namespace rota::xxl_job {

/// One run's log, put together from an executor's pages of lines.
class LogText {
 public:
  /// The body of the `/log` request for what comes next.
  std::string next_request(RunId run, Time scheduled_at) const;
  /// Takes the reply to it, and returns whether to ask again. Throws Error.
  bool add_page(std::string_view reply);

  const std::string& text() const { return text_; }
  /// What the executor said instead of giving lines, if anything.
  const std::string& excuse() const { return excuse_; }

 private:
  void append(std::string_view lines);

  std::string text_;
  std::string excuse_;
  std::int64_t lines_ = 0;
  /// The number that the executor gives its first line.
  int first_line_ = 1;
  bool cut_ = false;
};

/// Fetches logs from executors, and remembers the latest few so that following one fetches only
/// what is new. It lives on the loop's thread.
class Logs {
 public:
  struct Request {
    Run run;
    Credentials credentials;
    CalledExecutors::LogReader read;
    std::function<void(const Error&)> refuse;
  };

  Logs(http::Loop& loop, std::string ca_file) : loop_(loop), ca_file_(std::move(ca_file)) {}

  void fetch(Request request);

 private:
  struct Entry {
    RunId run;
    std::string executor;
    std::unique_ptr<http::Client> client;
    LogText log;
    /// Those that the fetch in progress will answer, and those that came after it began.
    std::vector<Request> served;
    std::vector<Request> waiting;
  };

  Entry& entry_for(const Run& run);
  void begin_fetch(Entry& entry);
  void fetch_page(Entry& entry);
  void answer(Entry& entry, const std::string& failure);

  http::Loop& loop_;
  std::string ca_file_;
  /// The most recently used comes first.
  std::list<Entry> entries_;
};

}  // namespace rota::xxl_job
