#pragma once

// What a run's processes may use, and what they did use.

#include <cstdint>
#include <string>

#include "common/time.hpp"

namespace rota {

class JsonValue;
class JsonWriter;

/// For the whole process tree. Zero means no limit.
struct Limits {
  std::int64_t memory = 0;
  /// In thousandths of a processor.
  std::int32_t millicpus = 0;
  /// Threads count too.
  std::int32_t processes = 0;

  bool operator==(const Limits&) const = default;
};

struct Usage {
  Duration cpu_time{};
  std::int64_t peak_memory = 0;

  bool operator==(const Usage&) const = default;
};

/// Validates as it reads. Throws Error.
Limits read_limits(JsonValue json);
void write_limits(JsonWriter& json, const Limits& limits);
/// In the largest unit that keeps it exact, such as "512MiB".
std::string format_size(std::int64_t bytes);

}  // namespace rota
