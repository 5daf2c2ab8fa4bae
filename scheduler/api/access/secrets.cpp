#include "scheduler/api/access/secrets.hpp"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "common/error.hpp"
#include "common/text.hpp"

namespace rota::api {
namespace {

using DigestBytes = std::array<unsigned char, 32>;

/// A stored hash is this, the salt, `$` and the key.
constexpr std::string_view scrypt_prefix = "$scrypt$ln=14,r=8,p=5$";
constexpr std::size_t salt_bytes = 16;

std::string in_hex(const DigestBytes& bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  text.reserve(bytes.size() * 2);
  for (const unsigned char byte : bytes) text.append({digits[byte >> 4], digits[byte & 15]});
  return text;
}

std::string scrypt(std::string_view password, std::string_view salt) {
  DigestBytes key{};
  const auto* salt_data = reinterpret_cast<const unsigned char*>(salt.data());
  if (EVP_PBE_scrypt(password.data(), password.size(), salt_data, salt.size(), 1 << 14, 8, 5, 0,
                     key.data(), key.size()) != 1) {
    throw std::runtime_error("scrypt failed");
  }
  return std::string(scrypt_prefix).append(salt).append("$").append(in_hex(key));
}

}  // namespace

std::string digest(std::string_view secret) {
  // Fetching it for each call would cost more than the hash.
  static const EVP_MD* const sha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  DigestBytes bytes{};
  if (EVP_Digest(secret.data(), secret.size(), bytes.data(), nullptr, sha256, nullptr) != 1) {
    throw std::runtime_error("SHA-256 failed");
  }
  return in_hex(bytes);
}

std::string new_api_token() { return "rota_" + random_token(); }

void check_chosen_token(std::string_view token, const std::string& field) {
  if (token == "default_token") {
    throw Error(Cause::invalid,
                Phrase("token_public", "default_token is publicly known; choose another"), field);
  }
  const auto visible = [](char c) { return c > ' ' && c <= '~'; };
  if (token.empty() || token.size() > 512 || !std::all_of(token.begin(), token.end(), visible)) {
    throw Error(Cause::invalid,
                Phrase("bad_token", "must be 1 to 512 ASCII characters, without spaces"), field);
  }
}

void check_password(std::string_view password) {
  const auto starts_character = [](char c) { return !continues_character(c); };
  if (std::count_if(password.begin(), password.end(), starts_character) < 8) {
    throw Error(Cause::invalid, Phrase("password_too_short", "must have at least 8 characters"),
                "password");
  }
  if (password.size() > 1024)
    throw Error(Cause::invalid, Phrase("password_too_long", "must be at most 1024 bytes"),
                "password");
}

std::string hash_password(std::string_view password) {
  return scrypt(password, random_token(salt_bytes));
}

bool password_matches(std::string_view password, std::string_view hash) {
  const auto salt = hash.substr(std::min(hash.size(), scrypt_prefix.size()), salt_bytes * 2);
  return same_secret(scrypt(password, salt), hash);
}

}  // namespace rota::api
