#include "executor/task_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

namespace rota::executor {

TaskFiles::TaskFiles(const DataFolder& folder, const std::string& key, const Account* account)
    : account_(account) {
  if (account_ == nullptr) {
    std::filesystem::create_directories(folder.scratch());  // A cleaner may have removed it.
    prefix_ = folder.scratch().string() + '/' + key + '-';
    return;
  }
  own_folder_ = folder.foreign_scratch_pattern();
  if (::mkdtemp(own_folder_.data()) == nullptr ||
      ::chown(own_folder_.c_str(), account_->uid, account_->gid) != 0) {
    const int cause = errno;
    ::rmdir(own_folder_.c_str());
    errno = cause;
    throw_errno("cannot create a folder for the user " + account_->name);
  }
  prefix_ = own_folder_ + '/';
}

TaskFiles::~TaskFiles() {
  std::error_code ignored;
  if (!own_folder_.empty()) {
    std::filesystem::remove_all(own_folder_, ignored);
    return;
  }
  for (const std::string& path : paths_) ::unlink(path.c_str());
}

std::string TaskFiles::reserve(std::string_view name) {
  return paths_.emplace_back(prefix_ + std::string(name));
}

std::string TaskFiles::write(std::string_view name, std::string_view content) {
  return write(name, [content](const Append& append) { append(content); });
}

std::string TaskFiles::write(std::string_view name,
                             const std::function<void(const Append&)>& fill) {
  std::string path = reserve(name);
  const File file(path, O_WRONLY | O_CREAT | O_EXCL);
  if (!file ||
      (account_ != nullptr && ::fchown(file.descriptor(), account_->uid, account_->gid) != 0))
    throw_errno("cannot write " + path);
  std::int64_t size = 0;
  fill([&](std::string_view part) {
    if (!file.write(part, size)) throw_errno("cannot write " + path);
    size += std::ssize(part);
  });
  return path;
}

File TaskFiles::open(std::string_view name) const {
  // The executor may be root, and must not read for a task what the task could not.
  File file(prefix_ + std::string(name), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
  struct stat status {};
  if (!file || ::fstat(file.descriptor(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  if (account_ != nullptr && status.st_uid != account_->uid) return {};
  return file;
}

std::optional<std::string> TaskFiles::read(std::string_view name, std::size_t limit) const {
  const File file = open(name);
  if (!file) return {};
  return file.read(limit, std::max<std::int64_t>(0, file.size() - std::int64_t(limit)));
}

}  // namespace rota::executor
