#pragma once

#include <filesystem>
#include <string>

#include "common/text.hpp"
#include "executor/run_log.hpp"

namespace rota::executor {

/// A spool in a folder that goes when this does.
struct TemporarySpool : Spool {
  TemporarySpool() {
    folder = std::filesystem::temp_directory_path() / ("rota-test-" + random_token(8));
    max_disk_bytes = 1 << 30;
    std::filesystem::create_directories(folder);
  }
  ~TemporarySpool() { std::filesystem::remove_all(folder); }
};

}  // namespace rota::executor
