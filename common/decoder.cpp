#include "common/decoder.hpp"

#include <simdjson.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstdint>

#include "common/error.hpp"
#include "common/text.hpp"

namespace rota {
namespace {

void append_escape(std::string& text, char byte) {
  constexpr std::string_view digits = "0123456789abcdef";
  const auto value = static_cast<unsigned char>(byte);
  text.append({'\\', 'x', digits[value >> 4], digits[value & 15]});
}

/// People write Latin-1, which iconv calls LATIN1. Whatever follows a slash it takes for options.
std::string iconv_name(const std::string& encoding) {
  std::string name = in_capitals(encoding);
  if (name.starts_with("LATIN-")) name.erase(name.find('-'), 1);
  std::ranges::replace(name, '/', '-');
  return name;
}

}  // namespace

Decoder::Decoder(const std::string& encoding)
    : converter_(::iconv_open("UTF-8", iconv_name(encoding).c_str())) {
  if (reinterpret_cast<std::intptr_t>(converter_) != -1) return;
  throw Error(
      Cause::invalid,
      Phrase("unknown_encoding",
             "\"{encoding}\" is not an encoding that this host knows, such as GBK or Latin1",
             encoding));
}

Decoder::~Decoder() { ::iconv_close(converter_); }

std::string Decoder::feed(std::string_view bytes, bool is_last) {
  pending_.append(bytes);
  std::string text;
  char* input = pending_.data();
  for (std::size_t left = pending_.size(); left > 0;) {
    std::array<char, 16 << 10> block;
    char* output = block.data();
    std::size_t room = block.size();
    const bool stopped = ::iconv(converter_, &input, &left, &output, &room) == std::size_t(-1);
    const int cause = errno;
    text.append(block.data(), output);
    if (!stopped || cause == E2BIG) continue;
    if (cause == EINVAL && !is_last) break;
    // A few of glibc's converters step over what they refuse.
    if (left == 0) {
      text += "\uFFFD";
      break;
    }
    append_escape(text, *input++);
    --left;
  }
  pending_.erase(0, static_cast<std::size_t>(input - pending_.data()));
  if (!is_last) return text;
  // Some hold back a letter, in case an accent follows.
  std::array<char, 64> rest;
  char* output = rest.data();
  std::size_t room = rest.size();
  ::iconv(converter_, nullptr, nullptr, &output, &room);
  return text.append(rest.data(), output);
}

bool is_text(std::string_view bytes) {
  return bytes.find('\0') == std::string_view::npos && simdjson::validate_utf8(bytes);
}

std::string with_escaped_bytes(std::string_view bytes) {
  if (is_text(bytes)) return std::string(bytes);
  std::string text;
  while (!bytes.empty()) {
    const auto length =
        static_cast<std::size_t>(std::countl_one(static_cast<unsigned char>(bytes[0])));
    const std::string_view character = bytes.substr(0, std::max<std::size_t>(length, 1));
    const bool is_whole = length == 0 ? bytes[0] != 0 : simdjson::validate_utf8(character);
    is_whole ? void(text.append(character)) : append_escape(text, bytes[0]);
    bytes.remove_prefix(is_whole ? character.size() : 1);
  }
  return text;
}

}  // namespace rota
