#include "scheduler/cli/yaml_writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "common/text.hpp"

namespace rota::cli {
namespace {

/// The code point and length of a character at the front that YAML must escape, or length zero.
std::pair<unsigned, std::size_t> unprintable_front(std::string_view text) {
  const auto byte = [&](std::size_t i) -> unsigned { return static_cast<unsigned char>(text[i]); };
  if (byte(0) < 0x20 || byte(0) == 0x7F) return {byte(0), 1};
  if (byte(0) == 0xC2 && byte(1) < 0xA0) return {byte(1), 2};
  if (byte(0) >> 4 != 0xE) return {};
  const unsigned point = (byte(0) & 0xF) << 12 | (byte(1) & 0x3F) << 6 | (byte(2) & 0x3F);
  const bool special = point == 0x2028 || point == 0x2029 || point == 0xFEFF || point >= 0xFFFE;
  return {point, special ? 3 : 0};
}

bool is_printable(std::string_view text, std::string_view allowed = {}) {
  for (; !text.empty(); text.remove_prefix(1)) {
    if (unprintable_front(text).second > 0 && allowed.find(text[0]) == std::string::npos)
      return false;
  }
  return true;
}

bool may_be_plain(std::string_view text) {
  static constexpr auto words = std::to_array<std::string_view>(
      {"null", "true", "false", "yes", "no", "on", "off", "y", "n"});
  if (text.empty() || text.back() == ' ' || text.back() == ':' || !is_printable(text)) return false;
  if (text.find(": ") != std::string::npos || text.find(" #") != std::string::npos) return false;
  const auto first = static_cast<unsigned char>(text.front());
  if (std::isdigit(first) != 0) {
    const bool duration = text.find_first_not_of("0123456789dhms") == std::string::npos;
    return duration && text.back() > '9';
  }
  const auto is_word = [&](std::string_view word) {
    return std::ranges::equal(word, text, [](char a, char b) { return a == (b | 0x20); });
  };
  return (std::isalpha(first) != 0 || first == '/' || first >= 0x80) &&
         std::ranges::none_of(words, is_word);
}

/// Whether `|` or `|-` keeps it exactly.
bool may_be_literal(std::string_view text) {
  return text.find('\n') != std::string::npos && !text.ends_with("\n\n") &&
         trim_blanks(text).data() == text.data() && text.find(" \n") == std::string::npos &&
         !text.ends_with(' ') && is_printable(text, "\n\t") &&
         text.find("\n\t") == std::string::npos;
}

void write_scalar(std::string_view text, std::string& out) {
  if (may_be_plain(text)) {
    out += text;
    return;
  }
  out += '"';
  while (!text.empty()) {
    const auto [point, length] = unprintable_front(text);
    if (text[0] == '\n' || text[0] == '\t') {
      out += text[0] == '\n' ? "\\n" : "\\t";
    } else if (length > 0) {
      out += fmt::format("\\u{:04x}", point);
    } else {
      if (text[0] == '"' || text[0] == '\\') out += '\\';
      out += text[0];
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  out += '"';
}

void write_literal(std::string_view text, std::size_t indent, std::string& out) {
  out += text.ends_with('\n') ? "|" : "|-";
  if (text.ends_with('\n')) text.remove_suffix(1);
  for (const std::string_view line : split_at(text, '\n')) {
    out.append("\n").append(line.empty() ? 0 : indent, ' ').append(line);
  }
}

/// Continues a line that ends in `key:` or, if `after_key` is false, is ready for the value.
void write_yaml(JsonValue value, std::size_t indent, bool after_key, std::string& out) {
  bool first = true;
  const auto start_entry = [&] {
    if (!std::exchange(first, false) || after_key) out.append("\n").append(indent, ' ');
  };
  if (value.is_object()) {
    value.each_member([&](std::string_view key, JsonValue member) {
      start_entry();
      write_scalar(key, out);
      write_yaml(member, indent + 2, true, out += ':');
    });
  } else if (value.is_array()) {
    value.each_item([&](JsonValue item) {
      start_entry();
      write_yaml(item, indent + 2, false, out += "- ");
    });
  }
  if (!first) return;
  if (after_key) out += ' ';
  if (!value.is_text()) {
    out += value.dump();
  } else if (may_be_literal(value.view())) {
    write_literal(value.view(), indent, out);
  } else {
    write_scalar(value.view(), out);
  }
}

}  // namespace

std::string to_yaml(JsonValue value) {
  std::string out;
  write_yaml(value, 0, false, out);
  return out += '\n';
}

}  // namespace rota::cli
