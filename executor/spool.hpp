#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>

#include "common/protocol.hpp"

namespace rota::executor {

/// The memory and disk that all undelivered logs and outputs share.
struct Spool {
  std::filesystem::path folder;
  std::int64_t max_disk_bytes = 0;
  // These concern logs only, since an output cannot be cut.
  std::int64_t max_memory_bytes = 4 << 20;
  std::int64_t max_run_bytes = max_log_bytes;
  std::int64_t tail_bytes = 256 << 10;

  std::atomic<std::int64_t> disk_bytes = 0;
  std::atomic<std::int64_t> memory_bytes = 0;
};

}  // namespace rota::executor
