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

inline constexpr int max_virtual_nodes = 2048;
/// A greater weight counts as this much.
inline constexpr int max_ring_weight = 100;
/// A ring is built on the core's thread, in time and memory that follow its points.
inline constexpr std::int64_t max_ring_points = 1 << 20;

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

/// A member's point. Positions are fractions of a turn, from 0 up to 1.
struct RingPoint {
  double position = 0;
  std::size_t member = 0;
};

/// Where a key lies, and the point that owns it, which is the first at or after it. A key of the
/// `balanced` scheme lies at the one of its probes that won.
struct KeyPlace {
  double position = 0;
  RingPoint point;
};

/// The points for each unit of weight: the spec's number, halved until the ring has at most
/// max_ring_points. Owners are stable between memberships for which this is the same.
int points_per_weight(const RingSpec& spec, const std::vector<RingMember>& members);

/// A consistent hash ring. Const members are safe to call from several threads.
class Ring {
 public:
  /// Says whether the member with this index in members() may be chosen.
  using Accept = std::function<bool(std::size_t member)>;

  explicit Ring(RingSpec spec = {}, std::vector<RingMember> members = {});

  /// Changes the membership in time linear in the points, hashing only the newcomers unless
  /// points_per_weight() changes.
  void set_members(std::vector<RingMember> members);

  const RingSpec& spec() const { return spec_; }
  /// Sorted by name.
  const std::vector<RingMember>& members() const { return members_; }

  /// The index of the key's owner. With `accept`, it is the owner that a ring of the accepted
  /// members alone would give. Absent when there is no such member.
  std::optional<std::size_t> owner(std::string_view key, const Accept& accept = {}) const;
  /// Like owner(), with the positions that explain it.
  std::optional<KeyPlace> place(std::string_view key, const Accept& accept = {}) const;

  /// The fraction of all possible keys that each member owns, parallel to members(). With several
  /// probes this is not the length of its arcs. It sorts the points, so keep the answer.
  std::vector<double> shares() const;

  std::size_t point_count() const { return points_.size(); }
  /// At most `most` of the real points, in order: all if they fit, and otherwise the first after
  /// each of `most` even marks. Between two memberships, only the movers' marks change owner.
  std::vector<RingPoint> picture(std::size_t most) const;

 private:
  /// The index of the first point at or after `position`, wrapping round.
  std::size_t successor(std::uint32_t position) const;
  void index_points();

  RingSpec spec_;
  std::vector<RingMember> members_;
  int points_per_weight_ = 0;
  /// Sorted. Each is a position in the high half and its member's complement in the low half, so
  /// that of two members at one position the later wins, as in XXL-JOB and Dubbo.
  std::vector<std::uint64_t> points_;
  /// For each value of a position's leading bits, the first point that has it or a greater one.
  std::vector<std::uint32_t> buckets_;
  int bucket_shift_ = 31;
};

}  // namespace rota
