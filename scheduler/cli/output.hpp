#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/json_reader.hpp"

/// What commands print. Results go to standard output, and everything else to standard error.
namespace rota::cli {

/// Writes to standard output exactly as given.
void print_raw(std::string_view text);
/// A line of standard output, with control characters made harmless.
void print_line(std::string_view text);
/// Likewise, to standard error. It may have several lines.
void note(std::string_view text);
/// A task's output. A terminal gets its colours, and no other escape sequence.
void print_log(std::string_view text);

/// The value at a path such as `status.jobs`, as text. Empty if it is absent or null.
std::string text_at(JsonValue object, std::string_view path);
/// "1 job", "2 jobs".
std::string counted(std::size_t count, std::string_view noun);

/// The terminal columns that valid UTF-8 takes up.
std::size_t display_width(std::string_view text);

using Row = std::vector<std::string>;
/// Aligns the cells, whose control characters are made harmless. Empty cells show as `-`.
std::string format_table(std::vector<Row> rows);

}  // namespace rota::cli
