#include "common/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>

#include <algorithm>

#include "common/error.hpp"

namespace rota {

const std::string* find_value(const TextMap& map, std::string_view name) {
  const auto found = std::ranges::lower_bound(map, name, {}, &TextMap::value_type::first);
  return found != map.end() && found->first == name ? &found->second : nullptr;
}

void set_value(TextMap& map, std::string name, std::string value) {
  const auto found = std::ranges::lower_bound(map, name, {}, &TextMap::value_type::first);
  if (found != map.end() && found->first == name) {
    found->second = std::move(value);
  } else {
    map.emplace(found, std::move(name), std::move(value));
  }
}

std::string_view utf8_prefix(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  while (max_bytes > 0 && (static_cast<unsigned char>(text[max_bytes]) & 0xC0) == 0x80) --max_bytes;
  return text.substr(0, max_bytes);
}

std::string random_token(std::size_t bytes) {
  std::vector<unsigned char> random(bytes);
  if (RAND_bytes(random.data(), static_cast<int>(bytes)) != 1) {
    throw Error(Cause::internal, "the system's random generator failed");
  }
  return fmt::format("{:02x}", fmt::join(random, ""));
}

bool same_secret(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace rota
