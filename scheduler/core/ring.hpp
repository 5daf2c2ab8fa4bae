#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rota {

enum class RingScheme : std::uint8_t { balanced, xxl_job, dubbo, fnv1 };
constexpr auto names_of(RingScheme) {
  return std::to_array<std::string_view>({"balanced", "xxl-job", "dubbo", "fnv1"});
}

struct RingSpec {
  RingScheme scheme = RingScheme::balanced;
  /// Points per unit of weight. Absent means the scheme's own number.
  std::optional<int> virtual_nodes;
  std::optional<double> max_load_factor;

  bool operator==(const RingSpec&) const = default;
};

struct RingMember {
  std::string name;
  int weight = 1;

  bool operator==(const RingMember&) const = default;
};

/// A consistent hash ring. Const members are safe to call from several threads.
class Ring {
 public:
  /// Says whether the member with this index in members() may be chosen.
  using Accept = std::function<bool(std::size_t member)>;

  explicit Ring(RingSpec spec = {}, std::vector<RingMember> members = {});

  /// Changes the membership in time linear in the points, hashing only the newcomers.
  void set_members(std::vector<RingMember> members);

  const RingSpec& spec() const { return spec_; }
  /// Sorted by name.
  const std::vector<RingMember>& members() const { return members_; }

  /// The index of the key's owner. With `accept`, it is the owner that a ring of the accepted
  /// members alone would give. Absent when there is no such member.
  std::optional<std::size_t> owner(std::string_view key, const Accept& accept = {}) const;

 private:
  RingSpec spec_;
  std::vector<RingMember> members_;
};

}  // namespace rota
