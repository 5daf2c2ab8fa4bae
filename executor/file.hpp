#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace rota::executor {

/// Owns a file descriptor, which may be invalid. Failures leave their cause in errno.
class File {
 public:
  File() = default;
  explicit File(int descriptor) : descriptor_(descriptor) {}
  /// `flags` are open(2)'s. A new file is private to its owner, and children inherit none.
  File(const std::filesystem::path& path, int flags);
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&& other) noexcept;
  ~File();

  explicit operator bool() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }
  /// The caller has to close it from now on.
  int release() { return std::exchange(descriptor_, -1); }

  /// Zero on an error.
  std::int64_t size() const;
  /// Up to `limit` bytes. Fewer at the end of the file, or on an error.
  std::string read(std::size_t limit, std::int64_t offset = 0) const;
  bool write(std::string_view bytes, std::int64_t offset = 0) const;

 private:
  int descriptor_ = -1;
};

/// Lets one thread, or a signal handler, wake another out of poll(2).
class Wakeup {
 public:
  Wakeup();

  int descriptor() const { return file_.descriptor(); }
  void signal() const;
  /// Blocks until it has been signalled, once for each signal.
  void wait() const;
  /// The same, but returns false instead of blocking.
  bool take() const;

 private:
  File file_;
};

/// A UUID of the kernel's: `uuid` for a fresh one, or `boot_id`. Unlike OpenSSL's generator, it
/// costs an idle executor no memory.
std::string kernel_id(const std::string& name);
/// The number that follows `label` in one of the kernel's tables.
std::optional<std::int64_t> number_after(const std::string& table, std::string_view label);

/// Throws std::system_error for errno: "`what`: No such file or directory".
[[noreturn]] void throw_errno(const std::string& what);

}  // namespace rota::executor
