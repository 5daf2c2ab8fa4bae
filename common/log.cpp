#include "common/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include <memory>
#include <string>

#include "common/json_writer.hpp"
#include "common/text.hpp"

namespace rota::log {
namespace {

Format line_format = Format::text;

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("rota", std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
    made.set_pattern("%Y-%m-%d %H:%M:%S.%e %^%-7l%$ %v");
    return made;
  }();
  return instance;
}

spdlog::level::level_enum to_spdlog(Level level) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                              spdlog::level::err};
  return levels[static_cast<std::size_t>(level)];
}

}  // namespace

void configure(Level level, Format format) {
  line_format = format;
  logger().set_level(to_spdlog(level));
  if (format == Format::json) logger().set_pattern("%v");
}

void write(Level level, std::string_view message) {
  if (!logger().should_log(to_spdlog(level))) return;
  // Names and messages come from users, and must not forge a line or drive the terminal.
  if (line_format == Format::text) return logger().log(to_spdlog(level), printable(message));
  JsonWriter json;
  json.begin_object().field("time", wall_now()).field("level", level).field("message", message);
  logger().log(to_spdlog(level), json.end_object().take());
}

}  // namespace rota::log
