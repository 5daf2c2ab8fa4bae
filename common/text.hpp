#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rota {

/// A small map from names to text (labels, variables, headers), sorted by name.
using TextMap = std::vector<std::pair<std::string, std::string>>;

const std::string* find_value(const TextMap& map, std::string_view name);
/// Inserts or replaces, keeping the order.
void set_value(TextMap& map, std::string name, std::string value);

/// Whether the byte is part of a UTF-8 character, and not its first.
constexpr bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }
/// The longest prefix of at most `max_bytes` that does not split a UTF-8 character.
std::string_view utf8_prefix(std::string_view text, std::size_t max_bytes);

/// Changes ASCII letters only.
std::string in_capitals(std::string text);
std::string_view trim_blanks(std::string_view text);
std::vector<std::string_view> split_at(std::string_view text, char separator);

/// `text` with the control characters that could drive a terminal written as escapes, except
/// those in `keep`.
std::string printable(std::string_view text, std::string_view keep = {});

/// One word for /bin/sh, whatever the text.
std::string shell_quoted(std::string_view text);

std::string to_base64(std::string_view bytes);

std::string host_name();

/// `bytes` random bytes from the system's secure generator, in hexadecimal.
std::string random_token(std::size_t bytes = 24);
/// The 32 bytes of the signature.
std::string hmac_sha256(std::string_view key, std::string_view text);
/// Compares in time that does not depend on where the two differ.
bool same_secret(std::string_view a, std::string_view b);

}  // namespace rota
