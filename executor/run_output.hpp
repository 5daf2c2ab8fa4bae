#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "common/protocol.hpp"
#include "executor/spool.hpp"

namespace rota::executor {

/// One run's output, until the scheduler has all of it. It is in memory while it is small, and in a
/// file after that. What the spool has no room for stays in memory. One thread at a time may use
/// it.
class RunOutput {
 public:
  RunOutput(Spool& spool, RunId run) : spool_(spool), run_(run) {}
  RunOutput(const RunOutput&) = delete;
  RunOutput& operator=(const RunOutput&) = delete;
  /// Its file goes too, unless it has been saved.
  ~RunOutput();

  /// What save() left for this result, or null if that is missing or has another size.
  static std::unique_ptr<RunOutput> load(Spool& spool, const Result& result);
  static bool is_its_file(const std::filesystem::path& path);

  /// `text` is valid UTF-8.
  void append(std::string_view text);
  std::int64_t size() const { return file_size_ + std::ssize(memory_); }
  /// Empty if it has no file.
  const std::filesystem::path& file() const { return file_; }
  /// Whole characters, and at least one. Empty at the end, and where the file has been damaged.
  std::string read(std::int64_t offset, std::size_t max_bytes) const;

  /// Puts all of it where load() looks. Returns whether there was room.
  bool save();
  void remove_file();

 private:
  bool spill();

  Spool& spool_;
  const RunId run_;
  // The output is the file, then `memory_`.
  std::filesystem::path file_;
  std::int64_t file_size_ = 0;
  std::string memory_;
  bool saved_ = false;
};

}  // namespace rota::executor
