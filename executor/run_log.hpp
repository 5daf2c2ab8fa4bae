#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "common/protocol.hpp"
#include "executor/spool.hpp"
#include "executor/text_filter.hpp"

namespace rota::executor {

/// The part of one run's log that the scheduler has yet to take, with its latest progress.
/// It is in memory while it is small, and in a file after that. Once the log reaches its cap, or
/// the spool is full, only a tail is kept. Every member may be called from any thread.
class RunLog {
 public:
  /// `encoding` is that of what is appended, or empty for UTF-8. Throws Error if it is unknown.
  RunLog(Spool& spool, RunId run, std::vector<std::string> secrets,
         const std::string& encoding = {});
  ~RunLog();

  /// Takes over a file that save() left, whose first byte is at `offset` in the log.
  void adopt(std::int64_t offset, std::int64_t size);

  void append(std::string_view bytes);
  /// Adds what was held back, and the tail. Call it after the last append().
  void close();
  void set_progress(int percent, std::string_view message);
  /// The last line that is not blank, shortened.
  std::string last_line() const;
  /// A message, with the secrets masked, as valid text.
  std::string clean(std::string_view text) const;
  /// What the task wrote elsewhere than in the log, from its encoding to UTF-8.
  std::string decode(std::string_view bytes) const;

  /// The next piece to deliver, which is empty if there is none.
  LogChunk peek(std::size_t max_bytes);
  /// Forgets everything before this offset.
  void confirm(std::int64_t offset);
  std::int64_t size() const;
  bool delivered() const;
  /// The progress, if it has changed since the last call.
  std::optional<Progress> take_progress();

  /// Moves what is in memory to the file. Returns whether there was room.
  bool save();
  /// Drops everything, now and from now on.
  void discard();

 private:
  std::filesystem::path file_path() const;
  std::int64_t end() const { return memory_offset_ + std::ssize(memory_); }
  void add(std::string_view masked);
  void keep_in_memory(std::string_view text);
  void drop_from_memory(std::size_t count);
  bool spill();
  void remove_file();

  Spool& spool_;
  const RunId run_;
  mutable std::mutex mutex_;
  TextFilter filter_;

  // The log is: what is confirmed, then the rest of the file, then `memory_`.
  std::int64_t confirmed_ = 0;
  std::int64_t file_offset_ = 0;
  std::int64_t file_size_ = 0;
  std::int64_t memory_offset_ = 0;
  std::string memory_;

  /// Why output goes to the tail, or null while it does not.
  const char* cut_reason_ = nullptr;
  std::string tail_;
  std::int64_t left_out_ = 0;
  std::string ending_;
  std::optional<Progress> progress_;
  bool discarded_ = false;
};

}  // namespace rota::executor
