#include "executor/outbox.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <set>
#include <system_error>

#include "common/error.hpp"
#include "common/log.hpp"
#include "executor/file.hpp"

namespace rota::executor {
namespace {

constexpr const char* installation_file = "installation";
constexpr const char* watermark_file = "watermark";
/// Each line is a report that holds only results.
constexpr const char* journal_file = "results.jsonl";
constexpr std::size_t smallest_log_share = 16 << 10;

std::size_t wire_size(const Result& result) {
  return 128 + result.message.size() + result.output.size();
}

}  // namespace

Outbox::Outbox(Spool& spool) : spool_(spool) {
  std::filesystem::create_directories(spool_.folder);
  installation_ = File(spool_.folder / installation_file, O_RDONLY).read(255);
  if (installation_.empty()) return;
  load_logs();
  load_results();
  remove_stray_outputs();
  for (auto& [run, logged] : logged_) {
    if (logged.ended) continue;
    logged.ended = {{.run = run,
                     .outcome = Outcome::lost,
                     .message = "the executor ended abruptly while it had this run"}};
  }
}

void Outbox::load_logs() {
  for (const auto& entry : std::filesystem::directory_iterator(spool_.folder)) {
    long long run = 0;
    long long offset = 0;
    if (std::sscanf(entry.path().filename().c_str(), "%lld-%lld.log", &run, &offset) != 2) continue;
    const auto size = static_cast<std::int64_t>(entry.file_size());
    if (size == 0 || run <= 0 || offset < 0) {
      std::filesystem::remove(entry.path());
      continue;
    }
    auto log = std::make_shared<RunLog>(spool_, run, std::vector<std::string>());
    log->adopt(offset, size);
    watch(run, std::move(log));
  }
}

void Outbox::load_results() {
  std::ifstream journal(spool_.folder / journal_file);
  for (std::string line; std::getline(journal, line);) {
    journal_size_ += std::ssize(line) + (journal.eof() ? 0 : 1);
    if (line.empty()) continue;
    try {
      for (Result& result : decode_report(line).results) {
        if (load_result(std::move(result))) ++saved_results_;
      }
    } catch (const Error& error) {
      log::warning("skipped a damaged line of {}: {}", (spool_.folder / journal_file).string(),
                   error.what());
    }
  }
  if (saved_results_ == 0) remove_journal();
}

// A result whose output is missing goes as it is. Either the scheduler has had both already, or it
// finds the output short and fails the run.
bool Outbox::load_result(Result result) {
  if (result.output_size == 0 && !logged_.contains(result.run)) {
    ready_.push_back({std::move(result), true});
    return true;
  }
  Logged& logged = logged_for(result.run);
  if (logged.ended) return false;
  if (result.output_size > 0) logged.output = RunOutput::load(spool_, result);
  logged.ended = {std::move(result), true};
  return true;
}

void Outbox::remove_stray_outputs() const {
  std::set<std::filesystem::path> wanted;
  for (const auto& [run, logged] : logged_) {
    if (logged.output) wanted.insert(logged.output->file());
  }
  for (const auto& entry : std::filesystem::directory_iterator(spool_.folder)) {
    if (RunOutput::is_its_file(entry.path()) && !wanted.contains(entry.path()))
      ::unlink(entry.path().c_str());
  }
}

Outbox::Logged& Outbox::logged_for(RunId run) {
  Logged& logged = logged_[run];
  if (!logged.log) logged.log = std::make_shared<RunLog>(spool_, run, std::vector<std::string>());
  return logged;
}

void Outbox::start_over(std::string installation) {
  for (auto& [run, logged] : logged_) {
    logged.log->discard();
    if (logged.output) logged.output->remove_file();
  }
  logged_.clear();
  ready_.clear();
  sent_logs_.clear();
  sent_ready_ = saved_results_ = 0;
  journal_size_ = 0;
  std::error_code failure;
  for (const auto& entry : std::filesystem::directory_iterator(spool_.folder, failure)) {
    std::filesystem::remove(entry.path(), failure);
  }
  installation_ = std::move(installation);
  File(spool_.folder / installation_file, O_WRONLY | O_CREAT).write(installation_);
}

std::string Outbox::saved_watermark() const {
  const std::string line = File(spool_.folder / watermark_file, O_RDONLY).read(256);
  return with_escaped_bytes(line) == line
             ? line.substr(0, std::min<std::size_t>(line.find('\n'), 255))
             : "";
}

void Outbox::save_watermark(std::string_view watermark) const {
  File(spool_.folder / watermark_file, O_WRONLY | O_CREAT).write(std::string(watermark) + '\n');
}

void Outbox::watch(RunId run, std::shared_ptr<RunLog> log) {
  logged_.try_emplace(run, Logged{std::move(log)});
}

void Outbox::add(Result result, std::unique_ptr<RunOutput> output) {
  if (output && !logged_for(result.run).ended) {
    Logged& logged = logged_.at(result.run);
    logged.ended = {std::move(result)};
    logged.output = std::move(output);
    // It takes many reports, and is on the disk already, so it may as well outlive a crash.
    if (!logged.output->file().empty()) save();
    return;
  }
  const auto logged = logged_.find(result.run);
  if (logged != logged_.end() && !logged->second.ended) {
    if (!logged->second.log->delivered()) {
      logged->second.ended = {std::move(result)};
      return;
    }
    logged_.erase(logged);
  }
  ready_.push_back({std::move(result)});
}

bool Outbox::prepare(Report& report, Size size) {
  report.installation = installation_;
  std::size_t bytes = 0;
  // A report waits for a commit, so a backlog of results must go in few reports or it never clears.
  const std::size_t max_result_bytes = 8 * size.bytes;
  for (sent_ready_ = 0; sent_ready_ < ready_.size() && bytes < max_result_bytes; ++sent_ready_) {
    bytes += wire_size(report.results.emplace_back(ready_[sent_ready_].result));
  }
  const std::size_t room = std::max(size.bytes - std::min(bytes, size.bytes), size.bytes / 4);
  prepare_logs(report, std::min(room, size.log_bytes));
  return !report.results.empty() || !report.logs.empty() || !report.outputs.empty() ||
         !report.progress.empty();
}

void Outbox::prepare_logs(Report& report, std::size_t max_bytes) {
  sent_logs_.clear();
  const auto busy = static_cast<std::size_t>(std::ranges::count_if(logged_, [](const auto& entry) {
    return entry.second.output || !entry.second.log->delivered();
  }));
  const std::size_t share =
      std::max(max_bytes / std::max<std::size_t>(busy, 1), std::min(smallest_log_share, max_bytes));
  std::size_t bytes = 0;
  auto next = logged_.lower_bound(next_logged_);
  for (std::size_t seen = 0; seen < logged_.size() && bytes < max_bytes; ++seen, ++next) {
    if (next == logged_.end()) next = logged_.begin();
    auto& [run, logged] = *next;
    next_logged_ = run + 1;
    bytes += prepare_run(report, run, logged, share);
  }
}

std::size_t Outbox::prepare_run(Report& report, RunId run, Logged& logged, std::size_t share) {
  std::size_t bytes = 0;
  if (auto progress = logged.log->take_progress()) {
    bytes += 64 + report.progress.emplace_back(std::move(*progress)).message.size();
  }
  LogChunk chunk = logged.log->peek(share);
  const std::int64_t end = chunk.offset + std::ssize(chunk.text);
  const bool ends_log = logged.ended && end == logged.log->size();
  OutputChunk piece =
      ends_log ? peek_output(run, logged, share - chunk.text.size()) : OutputChunk();
  const std::int64_t output_end = piece.offset + std::ssize(piece.text);
  const bool complete = ends_log && (!logged.output || output_end == logged.output->size());
  if (complete) bytes += wire_size(report.results.emplace_back(logged.ended->result));
  if (complete || !chunk.text.empty() || !piece.text.empty())
    sent_logs_.push_back({run, end, output_end, complete});
  if (!chunk.text.empty()) bytes += 64 + report.logs.emplace_back(std::move(chunk)).text.size();
  if (!piece.text.empty()) bytes += 64 + report.outputs.emplace_back(std::move(piece)).text.size();
  return bytes;
}

OutputChunk Outbox::peek_output(RunId run, Logged& logged, std::size_t max_bytes) const {
  if (!logged.output) return {};
  std::string text = logged.output->read(logged.output_confirmed, max_bytes);
  if (text.empty()) {
    // The scheduler finds the output short, and fails the run.
    log::error("the output of run {} cannot be read back from {}", run, spool_.folder.string());
    std::exchange(logged.output, nullptr)->remove_file();
  }
  return {run, logged.output_confirmed, std::move(text)};
}

void Outbox::confirm() {
  for (; sent_ready_ > 0; --sent_ready_) {
    forget(ready_.front());
    ready_.pop_front();
  }
  for (const SentLog& sent : std::exchange(sent_logs_, {})) {
    Logged& logged = logged_.at(sent.run);
    logged.log->confirm(sent.end);
    logged.output_confirmed = sent.output_end;
    if (!sent.with_result) continue;
    forget(*logged.ended);
    if (logged.output) logged.output->remove_file();
    logged_.erase(sent.run);
  }
}

void Outbox::forget(const Waiting& waiting) {
  if (waiting.saved && --saved_results_ == 0) remove_journal();
}

void Outbox::remove_journal() {
  ::unlink((spool_.folder / journal_file).c_str());
  journal_size_ = 0;
}

void Outbox::list_results(std::vector<RunId>& runs) const {
  for (const Waiting& waiting : ready_) runs.push_back(waiting.result.run);
  for (const auto& [run, logged] : logged_) {
    if (logged.ended) runs.push_back(run);
  }
}

bool Outbox::has_results() const {
  return !ready_.empty() ||
         std::ranges::any_of(logged_, [](const auto& entry) { return !!entry.second.ended; });
}

bool Outbox::save() {
  bool has_all_texts = true;
  std::vector<Waiting*> unsaved;
  // A refusal answers one start of this incarnation. Replayed by the next, it could be taken for
  // the answer to a start that did begin.
  const auto collect = [&unsaved](Waiting& waiting) {
    if (!waiting.saved && waiting.result.outcome != Outcome::refused) unsaved.push_back(&waiting);
  };
  std::ranges::for_each(ready_, collect);
  for (auto& [run, logged] : logged_) {
    if (!logged.ended) continue;
    has_all_texts = logged.log->save() && has_all_texts;
    if (logged.output && !logged.output->save()) has_all_texts = false;
    collect(*logged.ended);
  }
  if (unsaved.empty()) return has_all_texts;

  Report report{.group = "saved", .id = "saved"};
  for (const Waiting* waiting : unsaved) report.results.push_back(waiting->result);
  const std::string line = "\n" + encode(report);  // Apart from a line that a crash cut short.
  const File journal(spool_.folder / journal_file, O_WRONLY | O_CREAT);
  if (!journal.write(line, journal_size_)) {
    const std::string cause = std::generic_category().message(errno);
    if (!std::exchange(save_failed_, true)) {
      log::error("cannot save results in {}: {}", spool_.folder.string(), cause);
    }
    return false;
  }
  save_failed_ = false;
  journal_size_ += std::ssize(line);
  for (Waiting* waiting : unsaved) waiting->saved = true;
  saved_results_ += unsaved.size();
  return has_all_texts;
}

}  // namespace rota::executor
