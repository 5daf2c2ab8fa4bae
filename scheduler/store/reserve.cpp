#include "scheduler/store/reserve.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace rota::store {
namespace {

std::int64_t usual_reserve_in(const std::filesystem::path& folder) {
  std::error_code error;
  // A file system that cannot tell its size counts as large.
  return static_cast<std::int64_t>(
      std::min<std::uintmax_t>(32 << 20, (std::filesystem::space(folder, error).capacity - 1) / 8));
}

}  // namespace

std::int64_t size_of_file(const std::filesystem::path& file) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(file, error);
  return error ? 0 : static_cast<std::int64_t>(size);
}

Reserve::Reserve(const std::filesystem::path& folder)
    : file_(folder / "rota.reserve"), usual_size_(usual_reserve_in(folder)) {}

std::int64_t Reserve::size() const { return size_of_file(file_); }

bool Reserve::grow_to(std::int64_t wanted) {
  constexpr std::int64_t smallest_piece = 16 << 10;
  std::int64_t held = size();
  if (held >= wanted) return true;
  const int descriptor = open(file_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (descriptor < 0) return false;
  // Only trying tells what is free, since quotas and the blocks kept for root are not reported.
  for (std::int64_t piece = wanted - held; held < wanted; piece = std::min(piece, wanted - held)) {
    if (posix_fallocate(descriptor, held, piece) == 0) {
      held += piece;
      continue;
    }
    piece /= 2;
    // A call that failed may have taken a part.
    if (ftruncate(descriptor, held) != 0 || piece < smallest_piece) break;
  }
  close(descriptor);
  return held >= wanted;
}

void Reserve::shrink_to(std::int64_t kept) {
  std::error_code ignored;
  if (kept < size()) std::filesystem::resize_file(file_, std::max<std::int64_t>(kept, 0), ignored);
}

void Reserve::empty_if_disk_is_full() {
  std::error_code error;
  const std::uintmax_t available = std::filesystem::space(file_.parent_path(), error).available;
  if (available < static_cast<std::uintmax_t>(usual_size_)) shrink_to(0);
}

}  // namespace rota::store
