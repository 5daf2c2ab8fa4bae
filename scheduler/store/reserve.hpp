#pragma once

#include <cstdint>
#include <filesystem>

namespace rota::store {

/// A file in the data folder that holds room on the disk, and nothing else.
class Reserve {
 public:
  explicit Reserve(const std::filesystem::path& folder);

  /// 32 MiB, or an eighth of a small disk.
  std::int64_t usual_size() const { return usual_size_; }
  std::int64_t size() const;
  /// Takes as much as the disk has, and returns whether that was enough.
  bool grow_to(std::int64_t wanted);
  void shrink_to(std::int64_t kept);
  /// For a start, which needs room for SQLite's own files and for migrations.
  void empty_if_disk_is_full();

 private:
  std::filesystem::path file_;
  std::int64_t usual_size_;
};

/// Zero if there is no such file.
std::int64_t size_of_file(const std::filesystem::path& file);

}  // namespace rota::store
