#pragma once

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

/// The process's own log, on standard error. Safe to call from any thread.
namespace rota::log {

enum class Level : std::uint8_t { debug, info, warning, error };
constexpr auto names_of(Level) {
  return std::to_array<std::string_view>({"debug", "info", "warning", "error"});
}

enum class Format : std::uint8_t { text, json };
constexpr auto names_of(Format) { return std::to_array<std::string_view>({"text", "json"}); }

/// Call it before other threads start.
void configure(Level level, Format format);
/// Writes one line. Control characters in `message` are escaped.
void write(Level level, std::string_view message);

template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::debug, fmt::format(format, std::forward<Args>(args)...));
}
template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}
template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
}
template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::error, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace rota::log
