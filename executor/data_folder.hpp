#pragma once

#include <filesystem>
#include <mutex>
#include <string>
#include <vector>

#include "common/time.hpp"
#include "executor/file.hpp"
#include "executor/process_tree.hpp"

namespace rota::executor {

/// An executor's folder, locked for as long as this lives.
class DataFolder {
 public:
  /// Ends the processes of the runs that the last incarnation had not finished, and removes their
  /// files. Throws if the folder is in use or cannot be written.
  DataFolder(const std::filesystem::path& path, Duration kill_timeout);

  const std::string& incarnation() const { return incarnation_; }
  /// The incarnation that had this folder before, if any.
  const std::string& replaces() const { return replaces_; }
  std::filesystem::path outbox() const { return path_ / "outbox"; }
  /// For the files of running tasks.
  std::filesystem::path scratch() const { return path_ / "scratch"; }
  /// The same for tasks of other users, who cannot enter this folder: a pattern for mkdtemp(3).
  std::string foreign_scratch_pattern() const;
  /// Why tasks could not keep their files just now, or empty.
  std::string problem(bool with_other_users) const;

  /// Notes a task's processes for as long as it lives, in case the executor is killed. It needs no
  /// sync, since processes do not outlive the machine. Any thread may make one.
  class Entry {
   public:
    /// Make it before the process, so that its mark is on record first.
    explicit Entry(DataFolder& folder);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

    void started(pid_t pid);
    const TreeRoot& root() const { return root_; }

   private:
    bool write() const;

    DataFolder& folder_;
    std::int64_t place_ = 0;
    std::uint64_t serial_ = 0;
    TreeRoot root_;
  };

 private:
  void lock();
  void clear_leftovers(Duration kill_timeout);

  std::filesystem::path path_;
  File lock_;
  File running_;
  std::string incarnation_;
  std::string replaces_;

  std::mutex mutex_;
  std::uint64_t serials_ = 0;
  std::int64_t places_ = 0;
  std::vector<std::int64_t> free_places_;
};

}  // namespace rota::executor
