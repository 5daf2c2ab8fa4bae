#include "executor/file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "common/text.hpp"

namespace rota::executor {

File::File(const std::filesystem::path& path, int flags)
    : descriptor_(::open(path.c_str(), flags | O_CLOEXEC, 0600)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

File::~File() {
  const int cause = errno;
  if (descriptor_ >= 0) ::close(descriptor_);
  errno = cause;
}

std::int64_t File::size() const {
  struct stat status {};
  return descriptor_ >= 0 && ::fstat(descriptor_, &status) == 0 ? status.st_size : 0;
}

std::string File::read(std::size_t limit, std::int64_t offset) const {
  std::string bytes;
  std::array<char, 16 << 10> block;
  while (descriptor_ >= 0 && bytes.size() < limit) {
    const ssize_t count =
        ::pread(descriptor_, block.data(), std::min(block.size(), limit - bytes.size()), offset);
    if (count <= 0) break;
    bytes.append(block.data(), static_cast<std::size_t>(count));
    offset += count;
  }
  return bytes;
}

bool File::write(std::string_view bytes, std::int64_t offset) const {
  if (descriptor_ < 0) return false;
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (count <= 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(count));
    offset += count;
  }
  return true;
}

Wakeup::Wakeup() : file_(::eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE)) {
  if (!file_) throw_errno("cannot open an event descriptor");
}

void Wakeup::signal() const { ::eventfd_write(descriptor(), 1); }

void Wakeup::wait() const {
  // ThreadSanitizer runs signal handlers during poll(), but not during a read of an eventfd.
  pollfd readable{.fd = descriptor(), .events = POLLIN};
  while (::poll(&readable, 1, -1) < 0 && errno == EINTR) {
  }
  eventfd_t count = 0;
  while (::eventfd_read(descriptor(), &count) != 0 && errno == EINTR) {
  }
}

bool Wakeup::take() const {
  pollfd readable{.fd = descriptor(), .events = POLLIN};
  if (::poll(&readable, 1, 0) <= 0) return false;
  wait();
  return true;
}

std::string kernel_id(const std::string& name) {
  const std::string path = "/proc/sys/kernel/random/" + name;
  const File file(path, O_RDONLY);
  if (!file) throw_errno("cannot read " + path);
  return std::string(trim_blanks(file.read(64)));
}

std::optional<std::int64_t> number_after(const std::string& table, std::string_view label) {
  const std::size_t at = table.find(label);
  if (at == std::string::npos) return std::nullopt;
  return std::atoll(table.c_str() + at + label.size());
}

void throw_errno(const std::string& what) {
  throw std::system_error(errno, std::generic_category(), what);
}

}  // namespace rota::executor
