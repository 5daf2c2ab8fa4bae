#pragma once

// What tells one ring scheme from another: where it puts members and keys.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "scheduler/core/ring.hpp"

namespace rota {

/// Four times the probes halve the imbalance, as four times the points would, but take no memory.
using RingProbes = std::array<std::uint32_t, 64>;

/// How many of a key's probes the scheme uses.
constexpr std::size_t probe_count(RingScheme scheme) {
  return scheme == RingScheme::balanced ? RingProbes().size() : 1;
}

constexpr int usual_virtual_nodes(RingScheme scheme) {
  return std::to_array({512, 100, 160, 32})[static_cast<std::size_t>(scheme)];
}

RingProbes probes_of(RingScheme scheme, std::string_view key);
std::vector<std::uint32_t> positions_of(RingScheme scheme, const RingMember& member,
                                        int points_per_weight);

}  // namespace rota
