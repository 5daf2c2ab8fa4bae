#pragma once

#include <filesystem>

namespace rota::store {

/// Keeps a second process from taking the SQLite database in a data folder as its own. The kernel
/// lets go of it when the process ends.
class FolderLock {
 public:
  /// Does not take it yet. The database file must exist.
  explicit FolderLock(std::filesystem::path database);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

  /// With the lock, it also clears what a database that was replaced by a backup left behind.
  bool try_take();
  /// Throws if another process has it.
  void take();

 private:
  std::filesystem::path database_;
  int folder_ = -1;
};

/// Creates the folder and an empty database file if need be, for their owner alone, and returns
/// the file's path.
std::filesystem::path prepare_data_folder(const std::filesystem::path& folder);
/// Creates the file if need be, and makes it its owner's alone.
void create_private_file(const std::filesystem::path& file);
/// Makes the names in a folder durable.
void sync_folder(const std::filesystem::path& folder);

}  // namespace rota::store
