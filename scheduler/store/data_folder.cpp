#include "scheduler/store/data_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <thread>

#include "common/error.hpp"
#include "common/time.hpp"
#include "scheduler/store/maintenance.hpp"

namespace rota::store {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_on_path(std::string_view action, const fs::path& path, int number = errno) {
  throw Error(Cause::unavailable, fmt::format("cannot {} {}: {}", action, path.string(),
                                              std::generic_category().message(number)));
}

int open_folder(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) fail_on_path("open the folder", folder);
  return descriptor;
}

/// A backup is not in WAL mode, so a log beside one belongs to the database that it replaced.
/// SQLite would apply that log all the same.
void remove_foreign_log(const fs::path& database) {
  constexpr int format_version_offset = 18;
  constexpr int without_wal = 1;
  if (std::ifstream(database, std::ios::binary).seekg(format_version_offset).get() != without_wal) {
    return;
  }
  for (const char* suffix : {"-wal", "-shm"}) {
    const fs::path file = database.string() + suffix;
    if (unlink(file.c_str()) != 0 && errno != ENOENT) fail_on_path("remove", file);
  }
}

}  // namespace

FolderLock::FolderLock(fs::path database) : database_(std::move(database)) {
  // The real folder, since the file may be a link.
  database_ = fs::canonical(database_);
  folder_ = open_folder(database_.parent_path());
}

FolderLock::~FolderLock() { close(folder_); }

bool FolderLock::try_take() {
  if (flock(folder_, LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) return false;
    fail_on_path("lock", database_.parent_path());
  }
  remove_foreign_log(database_);
  return true;
}

void FolderLock::take() {
  // A process that was killed a moment ago may not be gone yet.
  for (int tries = 0; tries < 20; ++tries) {
    if (try_take()) return;
    std::this_thread::sleep_for(50ms);
  }
  throw Error(
      Cause::conflict,
      fmt::format("another scheduler is using {}: stop it first. Only a PostgreSQL database "
                  "can be shared by several",
                  database_.string()));
}

void create_private_file(const fs::path& file) {
  std::error_code error;
  if (!fs::exists(file, error)) {
    const int descriptor = open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (descriptor < 0) fail_on_path("create", file);
    close(descriptor);
  }
  fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write, error);
  if (error) fail_on_path("set the permissions of", file, error.value());
}

fs::path prepare_data_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail_on_path("create the data folder", folder, error.value());
  // A folder that holds other things, or that is someone else's, is left as it is.
  if (fs::is_empty(folder, error)) fs::permissions(folder, fs::perms::owner_all, error);
  fs::path file = folder / database_file;
  create_private_file(file);
  return file;
}

void sync_folder(const fs::path& folder) {
  const int descriptor = open_folder(folder);
  const int failure = fsync(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  if (failure != 0) fail_on_path("sync", folder, failure);
}

}  // namespace rota::store
