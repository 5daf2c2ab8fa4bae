#include "executor/run_log.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "common/text.hpp"
#include "executor/file.hpp"

namespace rota::executor {
namespace {

constexpr std::int64_t cut_notice_room = 256;
constexpr std::size_t max_log_memory_per_run = 256 << 10;
constexpr std::size_t remembered_ending_bytes = 2048;
constexpr std::size_t max_last_line_bytes = 300;

/// Drops the front of `text`, up to the start of a character. Returns how many bytes went.
std::int64_t keep_last(std::string& text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return 0;
  std::size_t start = text.size() - max_bytes;
  for (int step = 0; step < 3 && continues_character(text[start]); ++step) ++start;
  text.erase(0, start);
  return static_cast<std::int64_t>(start);
}

}  // namespace

RunLog::RunLog(Spool& spool, RunId run, std::vector<std::string> secrets,
               const std::string& encoding)
    : spool_(spool), run_(run), filter_(std::move(secrets), encoding) {}

RunLog::~RunLog() { drop_from_memory(memory_.size()); }

void RunLog::adopt(std::int64_t offset, std::int64_t size) {
  const std::lock_guard lock(mutex_);
  confirmed_ = file_offset_ = offset;
  file_size_ = size;
  memory_offset_ = offset + size;
  spool_.disk_bytes += size;
}

void RunLog::append(std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  add(filter_.feed(bytes));
}

void RunLog::add(std::string_view masked) {
  if (masked.empty() || discarded_) return;
  ending_.append(masked.substr(masked.size() - std::min(masked.size(), remembered_ending_bytes)));
  keep_last(ending_, remembered_ending_bytes);

  const auto tail_bytes = static_cast<std::size_t>(spool_.tail_bytes);
  if (cut_reason_ != nullptr) {
    tail_.append(masked);
    if (tail_.size() > 2 * tail_bytes) left_out_ += keep_last(tail_, tail_bytes);
    return;
  }
  const std::string text = with_escaped_bytes(masked);
  const std::int64_t room = spool_.max_run_bytes - spool_.tail_bytes - cut_notice_room - end();
  const std::string_view head = utf8_prefix(text, static_cast<std::size_t>(room));
  keep_in_memory(head);
  if (head.size() < text.size()) {
    cut_reason_ = "the log reached its limit";
    tail_ = text.substr(head.size());
  }
  const bool crowded =
      memory_.size() > max_log_memory_per_run || spool_.memory_bytes > spool_.max_memory_bytes;
  if (crowded && !spill()) cut_reason_ = "the executor had no room to keep them";
}

void RunLog::close() {
  const std::lock_guard lock(mutex_);
  add(filter_.finish());
  if (tail_.empty() || discarded_) return;
  const auto tail_bytes = static_cast<std::size_t>(spool_.tail_bytes);
  left_out_ += keep_last(tail_, tail_bytes);
  std::string text = with_escaped_bytes(std::exchange(tail_, {}));
  left_out_ += keep_last(text, tail_bytes);
  if (left_out_ > 0) {
    keep_in_memory(
        fmt::format("\n[rota: about {} bytes were cut here: {}]\n", left_out_, cut_reason_));
  }
  keep_in_memory(text);
  spill();
}

void RunLog::set_progress(int percent, std::string_view message) {
  const std::string text = clean(message);
  const std::lock_guard lock(mutex_);
  progress_ = {run_, std::clamp(percent, 0, 100),
               std::string(utf8_prefix(text, max_message_bytes))};
}

std::string RunLog::last_line() const {
  const std::lock_guard lock(mutex_);
  std::string_view line = trim_blanks(ending_);
  line = trim_blanks(line.substr(line.find_last_of("\r\n") + 1));
  return std::string(utf8_prefix(with_escaped_bytes(line), max_last_line_bytes));
}

std::string RunLog::clean(std::string_view text) const {
  const std::lock_guard lock(mutex_);
  return with_escaped_bytes(filter_.mask(text));
}

std::string RunLog::decode(std::string_view bytes) const {
  const std::lock_guard lock(mutex_);
  return filter_.decode(bytes);
}

LogChunk RunLog::peek(std::size_t max_bytes) {
  const std::lock_guard lock(mutex_);
  if (confirmed_ >= memory_offset_) {
    return {run_, confirmed_, std::string(utf8_prefix(memory_, max_bytes))};
  }
  const auto wanted =
      std::min(max_bytes + 1, static_cast<std::size_t>(memory_offset_ - confirmed_));
  std::string text = File(file_path(), O_RDONLY).read(wanted, confirmed_ - file_offset_);
  text.resize(wanted, '?');  // A file that has been damaged must not hold the result back.
  text.resize(std::max<std::size_t>(1, utf8_prefix(text, max_bytes).size()));
  return {run_, confirmed_, std::move(text)};
}

void RunLog::confirm(std::int64_t offset) {
  const std::lock_guard lock(mutex_);
  confirmed_ = std::max(confirmed_, offset);
  if (confirmed_ < memory_offset_) return;
  remove_file();
  drop_from_memory(static_cast<std::size_t>(confirmed_ - memory_offset_));
}

std::int64_t RunLog::size() const {
  const std::lock_guard lock(mutex_);
  return end();
}

bool RunLog::delivered() const {
  const std::lock_guard lock(mutex_);
  return confirmed_ == end();
}

std::optional<Progress> RunLog::take_progress() {
  const std::lock_guard lock(mutex_);
  return std::exchange(progress_, {});
}

bool RunLog::save() {
  const std::lock_guard lock(mutex_);
  return spill();
}

void RunLog::discard() {
  const std::lock_guard lock(mutex_);
  discarded_ = true;
  remove_file();
  drop_from_memory(memory_.size());
}

std::filesystem::path RunLog::file_path() const {
  return spool_.folder / fmt::format("{}-{}.log", run_, file_offset_);
}

void RunLog::keep_in_memory(std::string_view text) {
  memory_.append(text);
  spool_.memory_bytes += std::ssize(text);
}

void RunLog::drop_from_memory(std::size_t count) {
  if (count == 0) return;
  memory_.erase(0, count).shrink_to_fit();
  memory_offset_ += static_cast<std::int64_t>(count);
  spool_.memory_bytes -= static_cast<std::int64_t>(count);
}

bool RunLog::spill() {
  if (memory_.empty()) return true;
  if (spool_.disk_bytes + std::ssize(memory_) > spool_.max_disk_bytes) return false;
  if (file_size_ == 0) file_offset_ = memory_offset_;
  if (!File(file_path(), O_WRONLY | O_CREAT).write(memory_, file_size_)) {
    if (file_size_ == 0) ::unlink(file_path().c_str());
    return false;
  }
  file_size_ += std::ssize(memory_);
  spool_.disk_bytes += std::ssize(memory_);
  drop_from_memory(memory_.size());
  return true;
}

void RunLog::remove_file() {
  if (file_size_ == 0) return;
  ::unlink(file_path().c_str());
  spool_.disk_bytes -= std::exchange(file_size_, 0);
}

}  // namespace rota::executor
