#include "common/json_writer.hpp"

#include <array>
#include <boost/locale/utf.hpp>
#include <charconv>
#include <cmath>

namespace rota {
namespace {

constexpr std::string_view replacement_character = "\xEF\xBF\xBD";

/// Moves the character at `next`, which is not ASCII, to `out`.
void copy_wide_character(const char*& next, const char* end, std::string& out) {
  const char* const start = next;
  if (boost::locale::utf::is_valid_codepoint(
          boost::locale::utf::utf_traits<char>::decode(next, end))) {
    out.append(start, next);
  } else {
    out += replacement_character;
    next = start + 1;
  }
}

void escape(unsigned char byte, std::string& out) {
  constexpr std::string_view hex = "0123456789abcdef";
  out += '\\';
  if (byte == '"' || byte == '\\') {
    out += static_cast<char>(byte);
  } else if (byte == '\n') {
    out += 'n';
  } else {
    out.append("u00").append(1, hex[byte >> 4]).append(1, hex[byte & 15]);
  }
}

constexpr auto plain_bytes = [] {
  std::array<bool, 256> plain{};
  for (std::size_t byte = 0x20; byte < 0x80; ++byte) plain[byte] = byte != '"' && byte != '\\';
  return plain;
}();

}  // namespace

std::string valid_utf8(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  const char* const end = text.data() + text.size();
  for (const char* next = text.data(); next != end;) {
    const char* const start = next;
    while (next != end && static_cast<signed char>(*next) >= 0) ++next;
    out.append(start, next);
    if (next != end) copy_wide_character(next, end, out);
  }
  return out;
}

void JsonWriter::separate() {
  if (after_value_) out_ += ',';
  after_value_ = true;
}

JsonWriter& JsonWriter::open(char bracket) {
  separate();
  out_ += bracket;
  after_value_ = false;
  return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
  out_ += bracket;
  after_value_ = true;
  return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  out_ += ':';
  after_value_ = false;
  return *this;
}

JsonWriter& JsonWriter::raw(std::string_view json) {
  separate();
  out_ += json;
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) {
  // Nearly all text is short and plain, and one append costs less than four.
  if (std::array<char, 64> quoted; text.size() + 3 <= quoted.size()) {
    char* next = quoted.data();
    if (after_value_) *next++ = ',';
    *next++ = '"';
    bool plain = true;
    for (const char c : text) plain &= plain_bytes[static_cast<unsigned char>(*next++ = c)];
    *next++ = '"';
    if (plain) {
      after_value_ = true;
      out_.append(quoted.data(), static_cast<std::size_t>(next - quoted.data()));
      return *this;
    }
  }
  separate();
  out_ += '"';
  const char* const end = text.data() + text.size();
  for (const char* next = text.data(); next != end;) {
    const char* const start = next;
    while (next != end && plain_bytes[static_cast<unsigned char>(*next)]) ++next;
    out_.append(start, static_cast<std::size_t>(next - start));
    if (next == end) break;
    if (static_cast<signed char>(*next) < 0) {
      copy_wide_character(next, end, out_);
    } else {
      escape(static_cast<unsigned char>(*next++), out_);
    }
  }
  out_ += '"';
  return *this;
}

JsonWriter& JsonWriter::value(double number) {
  if (!std::isfinite(number)) return null();
  std::array<char, 32> digits;
  return raw({digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr});
}

JsonWriter& JsonWriter::integer(std::int64_t number) {
  std::array<char, 24> digits;
  return raw({digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr});
}

JsonWriter& JsonWriter::value(const TextMap& map) {
  begin_object();
  for (const auto& [name, text] : map) field(name, text);
  return end_object();
}

}  // namespace rota
