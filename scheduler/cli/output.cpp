#include "scheduler/cli/output.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdio>
#include <cwchar>

#include "common/text.hpp"

namespace rota::cli {
namespace {

std::string as_cell(JsonValue value) {
  if (value.is_text()) return std::string(value.view());
  std::vector<std::string> parts;
  if (value.is_array()) {
    value.each_item([&](JsonValue item) { parts.push_back(as_cell(item)); });
  } else if (value.is_object()) {
    value.each_member([&](std::string_view key, JsonValue item) {
      parts.push_back(fmt::format("{}={}", key, as_cell(item)));
    });
  } else {
    return value.dump();
  }
  return fmt::to_string(fmt::join(parts, ","));
}

std::string with_colours_only(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::size_t end = text.find_first_not_of("0123456789;", 2);
    const bool colour = text.starts_with("\x1b[") && end != std::string::npos && text[end] == 'm';
    const std::string_view piece = text.substr(0, colour ? end + 1 : text.find('\x1b', 1));
    shown += colour ? std::string(piece) : printable(piece, "\n\r\t");
    text.remove_prefix(piece.size());
  }
  return shown;
}

}  // namespace

void print_raw(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

void print_line(std::string_view text) { print_raw(printable(text) + '\n'); }

void note(std::string_view text) {
  std::fflush(stdout);
  fmt::print(stderr, "{}\n", printable(text, "\n"));
}

void print_log(std::string_view text) {
  print_raw(isatty(STDOUT_FILENO) != 0 ? with_colours_only(text) : std::string(text));
  std::fflush(stdout);
}

std::string text_at(JsonValue object, std::string_view path) {
  for (const std::string_view key : split_at(path, '.')) {
    const auto member = object.find(key);
    if (!member) return {};
    object = *member;
  }
  return as_cell(object);
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::size_t display_width(std::string_view text) {
  // The text is UTF-8 whatever the user's own locale is.
  static const auto utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const auto previous = uselocale(utf8);
  std::size_t width = 0;
  for (std::mbstate_t state{}; !text.empty();) {
    wchar_t character = 0;
    const std::size_t bytes = std::mbrtowc(&character, text.data(), text.size(), &state);
    const int columns = wcwidth(character);
    width += columns < 0 ? 1 : static_cast<std::size_t>(columns);
    text.remove_prefix(std::clamp<std::size_t>(bytes, 1, text.size()));
  }
  uselocale(previous);
  return width;
}

std::string format_table(std::vector<Row> rows) {
  constexpr std::size_t max_cell_bytes = 300;
  std::vector<std::size_t> widths;
  for (Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string_view kept = utf8_prefix(row[i], max_cell_bytes);
      row[i] = kept.empty() ? "-" : printable(kept) + (kept.size() < row[i].size() ? "…" : "");
      widths[i] = std::max(widths[i], display_width(row[i]));
    }
  }
  std::string table;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i) {
      table.append(row[i]).append(widths[i] - display_width(row[i]) + 2, ' ');
    }
    table.append(row.back()).append("\n");
  }
  return table;
}

}  // namespace rota::cli
