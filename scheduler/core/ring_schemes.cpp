#include "scheduler/core/ring_schemes.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <memory>

#include "common/error.hpp"

namespace rota {
namespace {

/// The nth position that a name's hash stands for. Seeding the name's own hash with n instead
/// would correlate the positions of short names.
std::uint32_t nth_position(std::uint64_t name_hash, std::uint64_t n) {
  static_assert(std::endian::native == std::endian::little, "every host must agree on owners");
  const std::array<std::uint64_t, 2> input{name_hash, n};
  return static_cast<std::uint32_t>(XXH3_64bits(input.data(), sizeof input) >> 32);
}

/// The MD5 digest as four little-endian numbers.
std::array<std::uint32_t, 4> md5_words(std::string_view text) {
  // Looking the algorithm up for each digest would take longer than the digest.
  static const EVP_MD* const md5 = EVP_MD_fetch(nullptr, "MD5", nullptr);
  std::array<unsigned char, 16> digest{};
  if (md5 == nullptr ||
      EVP_Digest(text.data(), text.size(), digest.data(), nullptr, md5, nullptr) != 1) {
    throw Error(
        Cause::internal,
        Phrase("md5_unavailable", "this ring scheme needs MD5, which OpenSSL does not offer here"));
  }
  return std::bit_cast<std::array<std::uint32_t, 4>>(digest);
}

/// Visits the UTF-16 code units of UTF-8 text.
template <class Visit>
void each_utf16_unit(std::string_view text, Visit visit) {
  for (std::size_t i = 0; i < text.size();) {
    const auto lead = static_cast<unsigned char>(text[i++]);
    const int ones = std::min(std::countl_one(lead), 4);
    std::uint32_t code = lead & (0x7FU >> ones);
    for (int more = ones - 1; more > 0 && i < text.size(); --more) {
      code = code << 6 | (static_cast<unsigned char>(text[i++]) & 0x3FU);
    }
    if (code >= 0x10000) visit(0xD800 + ((code - 0x10000) >> 10));
    visit(code >= 0x10000 ? 0xDC00 + (code & 0x3FF) : code);
  }
}

std::uint32_t fnv1_position(std::string_view text) {
  const auto signed_shift = [](std::uint32_t bits, int by) {
    return static_cast<std::uint32_t>(static_cast<std::int32_t>(bits) >> by);
  };
  std::uint32_t hash = 2166136261U;
  each_utf16_unit(text, [&hash](std::uint32_t unit) { hash = (hash ^ unit) * 16777619U; });
  hash += hash << 13;
  hash ^= signed_shift(hash, 7);
  hash += hash << 3;
  hash ^= signed_shift(hash, 17);
  hash += hash << 5;
  // The absolute value has 31 bits. Doubling it keeps the order and fills the turn.
  return (static_cast<std::int32_t>(hash) < 0 ? 0 - hash : hash) << 1;
}

}  // namespace

RingProbes probes_of(RingScheme scheme, std::string_view key) {
  if (scheme == RingScheme::fnv1) return {fnv1_position(key)};
  if (scheme != RingScheme::balanced) return {md5_words(key)[0]};
  const std::uint64_t hash = XXH3_64bits(key.data(), key.size());
  RingProbes probes;
  for (std::size_t n = 0; n < probes.size(); ++n) probes[n] = nth_position(hash, n);
  return probes;
}

std::vector<std::uint32_t> positions_of(RingScheme scheme, const RingMember& member,
                                        int points_per_weight) {
  const std::string& name = member.name;
  const auto count =
      static_cast<std::size_t>(points_per_weight * std::clamp(member.weight, 1, max_ring_weight));
  if (count == 0) return {probes_of(scheme, name)[0]};

  // The complement keeps a key that equals a member's name off that member's points.
  const std::uint64_t name_hash = ~XXH3_64bits(name.data(), name.size());
  std::vector<std::uint32_t> positions;
  for (std::size_t i = 0; positions.size() < count; ++i) {
    switch (scheme) {
      case RingScheme::balanced:
        positions.push_back(nth_position(name_hash, i));
        break;
      case RingScheme::xxl_job:
        positions.push_back(md5_words(fmt::format("SHARD-{}-NODE-{}", name, i))[0]);
        break;
      case RingScheme::dubbo:
        std::ranges::copy(md5_words(fmt::format("{}{}", name, i)), std::back_inserter(positions));
        break;
      case RingScheme::fnv1:
        positions.push_back(fnv1_position(fmt::format("{}#{}", name, i + 1)));
        break;
    }
  }
  positions.resize(count);
  return positions;
}

}  // namespace rota
