#pragma once

#include <string>
#include <string_view>

namespace rota::api {

/// SHA-256 in hexadecimal. Tokens and sessions are random, so this is all that they need.
std::string digest(std::string_view secret);

std::string new_api_token();
/// Refuses a token that a person chose and that is empty, well known or unfit for a header.
void check_chosen_token(std::string_view token, const std::string& field);

/// Refuses a password that is too short or too long.
void check_password(std::string_view password);
/// scrypt with a fresh salt. These two take over 100 ms and 16 MB.
std::string hash_password(std::string_view password);
/// An empty `hash` matches nothing, and takes as long as any other.
bool password_matches(std::string_view password, std::string_view hash);

}  // namespace rota::api
