#include "common/limits.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "common/flags.hpp"
#include "common/json_reader.hpp"
#include "common/json_writer.hpp"

namespace rota {
namespace {

/// Below this not even a shell starts.
constexpr std::int64_t least_memory = 4 << 20;
/// The kernel's own bound.
constexpr std::int64_t most_processes = 4 << 20;

std::int64_t read_memory(JsonValue json) {
  const std::int64_t bytes =
      json.is_integer() ? json.integer(0, std::int64_t{1} << 60)
                        : json.checked([text = json.text(32)] { return flags::parse_size(text); });
  if (bytes >= least_memory) return bytes;
  json.fail(Phrase("memory_limit_too_low", "must be at least {least}; give a unit, as in 512MiB",
                   format_size(least_memory)));
}

std::int32_t read_millicpus(JsonValue json) {
  const double cpus = json.number();
  if (cpus < 0.01 || cpus > 4096)
    json.fail(Phrase("bad_cpu_limit", "must be a number of processors from 0.01 to 4096"));
  return static_cast<std::int32_t>(std::lround(1000 * cpus));
}

}  // namespace

Limits read_limits(JsonValue json) {
  json.allow_only({"memory", "cpus", "processes"});
  Limits limits;
  if (const auto v = json.find("memory")) limits.memory = read_memory(*v);
  if (const auto v = json.find("cpus")) limits.millicpus = read_millicpus(*v);
  if (const auto v = json.find("processes"))
    limits.processes = static_cast<std::int32_t>(v->integer(1, most_processes));
  return limits;
}

void write_limits(JsonWriter& json, const Limits& limits) {
  json.begin_object();
  if (limits.memory != 0) json.field("memory", format_size(limits.memory));
  if (limits.millicpus != 0) json.field("cpus", limits.millicpus / 1000.0);
  json.field_if_set("processes", limits.processes).end_object();
}

std::string format_size(std::int64_t bytes) {
  constexpr std::array<std::pair<std::int64_t, std::string_view>, 6> units{{{1 << 30, "GiB"},
                                                                            {1'000'000'000, "GB"},
                                                                            {1 << 20, "MiB"},
                                                                            {1'000'000, "MB"},
                                                                            {1 << 10, "KiB"},
                                                                            {1000, "kB"}}};
  for (const auto& [size, unit] : units) {
    if (bytes >= size && bytes % size == 0) return fmt::format("{}{}", bytes / size, unit);
  }
  return fmt::format("{}B", bytes);
}

}  // namespace rota
