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

/// The longest prefix of at most `max_bytes` that does not split a UTF-8 character.
std::string_view utf8_prefix(std::string_view text, std::size_t max_bytes);

/// `bytes` random bytes from the system's secure generator, in hexadecimal.
std::string random_token(std::size_t bytes = 24);
/// Compares in time that does not depend on where the two differ.
bool same_secret(std::string_view a, std::string_view b);

}  // namespace rota
