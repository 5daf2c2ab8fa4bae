#include "executor/data_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstring>
#include <sstream>
#include <stdexcept>
#include <thread>

#include "common/log.hpp"
#include "common/text.hpp"

namespace rota::executor {
namespace {

/// Room for the largest script. A start whose inputs do not fit is refused by itself.
constexpr std::uint64_t least_free_bytes = 2 << 20;
constexpr std::uint64_t least_free_files = 16;

/// One task in the file `running`. A serial of zero is a free place.
struct RunningRecord {
  std::uint64_t serial;
  std::int64_t pid;
  std::uint64_t not_before;
  std::uint64_t not_after;
};

std::string_view bytes_of(const RunningRecord& record) {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

std::string mark_of(const std::string& incarnation, std::uint64_t serial) {
  return fmt::format("{}-{}", incarnation, serial);
}

std::filesystem::path temporary_folder() {
  std::error_code failure;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(failure);
  return failure ? "/tmp" : folder;
}

std::string problem_with(const std::filesystem::path& folder) {
  struct statvfs disk {};
  if (::access(folder.c_str(), W_OK) != 0 || ::statvfs(folder.c_str(), &disk) != 0) {
    return fmt::format("cannot write to {}: {}", folder.string(),
                       std::generic_category().message(errno));
  }
  // Some file systems count no blocks, or no files.
  const std::uint64_t free_blocks = ::geteuid() == 0 ? disk.f_bfree : disk.f_bavail;
  const bool is_full = (disk.f_blocks > 0 && free_blocks * disk.f_frsize < least_free_bytes) ||
                       (disk.f_files > 0 && disk.f_favail < least_free_files);
  return is_full ? fmt::format("the disk of {} is full", folder.string()) : "";
}

}  // namespace

DataFolder::DataFolder(const std::filesystem::path& path, Duration kill_timeout)
    : path_(std::filesystem::absolute(path)), incarnation_(kernel_id("uuid")) {
  lock();
  running_ = File(path_ / "running", O_RDWR | O_CREAT);
  struct stat status {};
  if (!running_ || ::fstat(lock_.descriptor(), &status) != 0) {
    throw_errno("cannot write to the data folder " + path_.string());
  }
  const std::string boot = kernel_id("boot_id");

  std::string last_incarnation;
  ino_t last_inode = 0;
  std::string last_boot;
  std::istringstream(lock_.read(1024)) >> last_incarnation >> last_inode >> last_boot;
  // In a copy of the folder the lock proves nothing: the original's executor may be alive.
  if (last_inode == status.st_ino) replaces_ = last_incarnation;
  if (!replaces_.empty() && last_boot == boot) clear_leftovers(kill_timeout);

  std::filesystem::remove_all(scratch());
  for (const auto& folder : {scratch(), outbox()}) {
    if (::mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) {
      throw_errno("cannot create " + folder.string());
    }
  }
  if (::ftruncate(running_.descriptor(), 0) != 0 ||
      !lock_.write(
          fmt::format("{:<127}\n", fmt::format("{} {} {}", incarnation_, status.st_ino, boot)))) {
    throw_errno("cannot write to the data folder " + path_.string());
  }
}

void DataFolder::lock() {
  std::error_code failure;
  if (std::filesystem::create_directories(path_, failure)) ::chmod(path_.c_str(), 0700);
  if (failure) throw std::system_error(failure, "cannot create the data folder " + path_.string());
  lock_ = File(path_ / "executor.lock", O_RDWR | O_CREAT);
  if (!lock_) throw_errno("cannot write to the data folder " + path_.string());

  // An executor that has just been killed takes a moment to let go.
  struct flock whole {
    .l_type = F_WRLCK, .l_whence = SEEK_SET
  };
  for (int tries = 0; ::fcntl(lock_.descriptor(), F_OFD_SETLK, &whole) != 0; ++tries) {
    if (errno != EAGAIN && errno != EACCES) throw_errno("cannot lock " + path_.string());
    if (tries == 50) {
      throw std::runtime_error(fmt::format(
          "another executor is using the data folder {}; give each its own with --id and --data",
          path_.string()));
    }
    std::this_thread::sleep_for(20ms);
  }
}

void DataFolder::clear_leftovers(Duration kill_timeout) {
  std::vector<TreeRoot> roots;
  const std::string records = running_.read(std::string::npos);
  RunningRecord record{};
  for (std::size_t at = 0; at + sizeof record <= records.size(); at += sizeof record) {
    std::memcpy(&record, records.data() + at, sizeof record);
    if (record.serial == 0) continue;
    roots.push_back({mark_of(replaces_, record.serial), static_cast<pid_t>(record.pid),
                     record.not_before, record.not_after});
  }
  if (roots.empty()) return;

  // The group is short of an executor meanwhile, so these get less time than a cancelled run.
  TreeKiller killer(ProcessTree(std::move(roots)), std::min<Duration>(kill_timeout, 2s));
  for (Duration pause; (pause = killer.step()) > 0ms;) std::this_thread::sleep_for(pause);
  if (killer.found() > 0) {
    log::warning("ended {} processes that the last executor left running", killer.found());
  }
  std::error_code failure;
  for (const auto& entry : std::filesystem::directory_iterator(temporary_folder(), failure)) {
    if (entry.path().filename().string().starts_with("rota-" + replaces_)) {
      std::filesystem::remove_all(entry.path(), failure);
    }
  }
}

std::string DataFolder::problem(bool with_other_users) const {
  const std::string own = problem_with(path_);
  return own.empty() && with_other_users ? problem_with(temporary_folder()) : own;
}

std::string DataFolder::foreign_scratch_pattern() const {
  return temporary_folder() / fmt::format("rota-{}-XXXXXX", incarnation_);
}

DataFolder::Entry::Entry(DataFolder& folder) : folder_(folder) {
  {
    const std::lock_guard lock(folder_.mutex_);
    serial_ = ++folder_.serials_;
    if (folder_.free_places_.empty()) folder_.free_places_.push_back(folder_.places_++);
    place_ = folder_.free_places_.back();
    folder_.free_places_.pop_back();
  }
  root_ = {.mark = mark_of(folder_.incarnation_, serial_), .not_before = boot_ticks()};
  // A full disk is no reason to hold back the job that may be there to empty it.
  if (!write()) log::warning("cannot note a task's processes in {}", folder_.path_.string());
}

DataFolder::Entry::~Entry() {
  serial_ = 0;
  write();
  const std::lock_guard lock(folder_.mutex_);
  folder_.free_places_.push_back(place_);
}

void DataFolder::Entry::started(pid_t pid) {
  root_.pid = pid;
  root_.not_after = boot_ticks();
  write();
}

bool DataFolder::Entry::write() const {
  const RunningRecord record{serial_, root_.pid, root_.not_before, root_.not_after};
  return folder_.running_.write(bytes_of(record), place_ * std::int64_t{sizeof record});
}

}  // namespace rota::executor
