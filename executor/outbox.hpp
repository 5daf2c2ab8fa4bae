#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/protocol.hpp"
#include "executor/run_log.hpp"
#include "executor/run_output.hpp"

namespace rota::executor {

/// The results, logs, outputs and progress that the scheduler has yet to acknowledge. The disk is
/// used only for large ones and while delivery fails. One thread at a time may use it.
class Outbox {
 public:
  /// How large a report may be.
  struct Size {
    /// Under the megabyte that nginx takes by default. Only a long backlog of results makes more.
    std::size_t bytes = 512 << 10;
    /// How much of that may be pieces of logs and outputs.
    std::size_t log_bytes = 64 << 10;
  };

  /// Loads what an earlier incarnation saved in the spool's folder.
  explicit Outbox(Spool& spool);

  /// The installation that the contents are for. Empty before the first contact.
  const std::string& installation() const { return installation_; }
  /// Drops the contents, which mean nothing to the new installation.
  void start_over(std::string installation);

  /// The last that was saved from this installation's orders, or empty.
  std::string saved_watermark() const;
  void save_watermark(std::string_view watermark) const;

  /// Delivers the log of a run while it is going.
  void watch(RunId run, std::shared_ptr<RunLog> log);
  /// The result leaves with the last of the run's log, if it is watched, and of its large output.
  void add(Result result, std::unique_ptr<RunOutput> output = nullptr);

  /// Fills a report of about that size, sharing it fairly among the runs. A backlog of results
  /// may take several times that. Returns false if there is nothing to say. Everything stays until
  /// confirm(), but for progress.
  bool prepare(Report& report, Size size);
  /// The report that was prepared last has been acknowledged.
  void confirm();

  /// Adds the runs whose results are here.
  void list_results(std::vector<RunId>& runs) const;
  bool has_results() const;
  /// Writes what is not on disk yet, for the next incarnation. Returns whether all of it fitted.
  bool save();

 private:
  struct Waiting {
    Result result;
    bool saved = false;
  };
  struct Logged {
    std::shared_ptr<RunLog> log;
    std::optional<Waiting> ended;
    /// A large output, which follows the log. Null once nothing more of it can be sent.
    std::unique_ptr<RunOutput> output;
    std::int64_t output_confirmed = 0;
  };
  struct SentLog {
    RunId run;
    std::int64_t end;
    std::int64_t output_end;
    bool with_result;
  };

  void load_results();
  void load_logs();
  /// Returns false if the run has a result here already.
  bool load_result(Result result);
  void remove_stray_outputs() const;
  Logged& logged_for(RunId run);
  void prepare_logs(Report& report, std::size_t max_bytes);
  /// Returns about how many bytes it added.
  std::size_t prepare_run(Report& report, RunId run, Logged& logged, std::size_t share);
  OutputChunk peek_output(RunId run, Logged& logged, std::size_t max_bytes) const;
  void forget(const Waiting& waiting);
  void remove_journal();

  Spool& spool_;
  std::string installation_;
  std::deque<Waiting> ready_;
  std::map<RunId, Logged> logged_;
  /// Where the next report begins among `logged_`, so that each run gets its turn.
  RunId next_logged_ = 0;
  std::size_t sent_ready_ = 0;
  std::vector<SentLog> sent_logs_;
  std::size_t saved_results_ = 0;
  std::int64_t journal_size_ = 0;
  bool save_failed_ = false;
};

}  // namespace rota::executor
