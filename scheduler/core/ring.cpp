#include "scheduler/core/ring.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <utility>

#include "scheduler/core/ring_schemes.hpp"

namespace rota {
namespace {

constexpr double ring_turn = 0x1p32;

constexpr std::uint64_t make_point(std::uint32_t position, std::size_t member) {
  return std::uint64_t{position} << 32 | ~static_cast<std::uint32_t>(member);
}
constexpr std::uint32_t point_position(std::uint64_t point) {
  return static_cast<std::uint32_t>(point >> 32);
}
constexpr std::size_t point_member(std::uint64_t point) {
  return ~static_cast<std::uint32_t>(point);
}
constexpr RingPoint shown_point(std::uint64_t point) {
  return {point_position(point) / ring_turn, point_member(point)};
}

/// Asks an Accept about each member once.
class MemberFilter {
 public:
  MemberFilter(const Ring::Accept& accept, std::size_t members)
      : accept_(accept), verdicts_(members), not_refused_(members) {}

  bool accepts(std::size_t member) {
    std::optional<bool>& verdict = verdicts_[member];
    if (!verdict) {
      verdict = accept_(member);
      if (!*verdict) --not_refused_;
    }
    return *verdict;
  }
  bool refuses_all() const { return not_refused_ == 0; }

 private:
  const Ring::Accept& accept_;
  std::vector<std::optional<bool>> verdicts_;
  std::size_t not_refused_;
};

}  // namespace

int points_per_weight(const RingSpec& spec, const std::vector<RingMember>& members) {
  std::int64_t weight = 0;
  for (const RingMember& member : members) weight += std::clamp(member.weight, 1, max_ring_weight);
  int points = spec.virtual_nodes.value_or(usual_virtual_nodes(spec.scheme));
  while (points > 1 && points * weight > max_ring_points) points /= 2;
  return points;
}

Ring::Ring(RingSpec spec, std::vector<RingMember> members) : spec_(spec) {
  set_members(std::move(members));
}

void Ring::set_members(std::vector<RingMember> members) {
  std::ranges::sort(members, {}, &RingMember::name);
  const int density = points_per_weight(spec_, members);
  if (std::exchange(points_per_weight_, density) != density) {
    members_.clear();
    points_.clear();
  }
  std::vector<std::optional<std::size_t>> new_index(members_.size());
  std::vector<std::uint64_t> added;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const auto old = std::ranges::lower_bound(members_, members[i].name, {}, &RingMember::name);
    if (old != members_.end() && *old == members[i]) {
      new_index[old - members_.begin()] = i;
      continue;
    }
    for (const std::uint32_t position : positions_of(spec_.scheme, members[i], density)) {
      added.push_back(make_point(position, i));
    }
  }
  std::ranges::sort(added);

  // Both lists of members are sorted, so renumbering keeps the points in order.
  std::size_t kept = 0;
  for (const std::uint64_t point : points_) {
    if (const auto member = new_index[point_member(point)]) {
      points_[kept++] = make_point(point_position(point), *member);
    }
  }
  std::vector<std::uint64_t> merged(kept + added.size());
  std::ranges::merge(std::span(points_).first(kept), added, merged.begin());
  points_ = std::move(merged);
  members_ = std::move(members);
  index_points();
}

void Ring::index_points() {
  const int bits = std::min(static_cast<int>(std::bit_width(points_.size())) + 1, 24);
  bucket_shift_ = 32 - bits;
  buckets_.resize(std::size_t{1} << bits);
  std::uint32_t point = 0;
  for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
    while (point < points_.size() && point_position(points_[point]) >> bucket_shift_ < bucket) {
      ++point;
    }
    buckets_[bucket] = point;
  }
}

std::size_t Ring::successor(std::uint32_t position) const {
  std::size_t point = buckets_[position >> bucket_shift_];
  while (point < points_.size() && point_position(points_[point]) < position) ++point;
  return point == points_.size() ? 0 : point;
}

std::optional<KeyPlace> Ring::place(std::string_view key, const Accept& accept) const {
  if (points_.empty()) return std::nullopt;
  const RingProbes probes = probes_of(spec_.scheme, key);
  const std::size_t count = probe_count(spec_.scheme);
  std::array<std::size_t, RingProbes().size()> next;
  std::array<std::uint32_t, RingProbes().size()> distance;
  const auto aim = [&](std::size_t probe, std::size_t point) {
    next[probe] = point;
    distance[probe] = point_position(points_[point]) - probes[probe];
  };
  const auto closest = [&] {
    return std::min_element(distance.begin(), distance.begin() + count) - distance.begin();
  };
  for (std::size_t probe = 0; probe < count; ++probe) aim(probe, successor(probes[probe]));

  auto best = closest();
  if (accept && !accept(point_member(points_[next[best]]))) {
    // The closest probe steps over a refused point, as if that point were not there.
    MemberFilter filter(accept, members_.size());
    while (!filter.accepts(point_member(points_[next[best]]))) {
      if (filter.refuses_all()) return std::nullopt;
      aim(best, next[best] + 1 == points_.size() ? 0 : next[best] + 1);
      best = closest();
    }
  }
  return KeyPlace{probes[best] / ring_turn, shown_point(points_[next[best]])};
}

std::optional<std::size_t> Ring::owner(std::string_view key, const Accept& accept) const {
  const std::optional<KeyPlace> found = place(key, accept);
  return found ? std::optional(found->point.member) : std::nullopt;
}

// Let S(x) be the chance that a probe is further than x from its next point. The closest of k
// probes is between a and b away with chance S(a)^k - S(b)^k, and is then equally likely to be
// before any of the points whose gap is at least b long.
std::vector<double> Ring::shares() const {
  std::vector<double> shares(members_.size());
  std::vector<std::pair<double, std::size_t>> gaps;
  gaps.reserve(points_.size());
  double before = points_.empty() ? 0 : shown_point(points_.back()).position - 1;
  for (const std::uint64_t packed : points_) {
    const RingPoint point = shown_point(packed);
    gaps.emplace_back(point.position - before, point.member);
    before = point.position;
  }
  std::ranges::sort(gaps);

  const auto probes = static_cast<double>(probe_count(spec_.scheme));
  auto longer = static_cast<double>(gaps.size());
  double reached = 0;
  double further = 1;
  double undecided = 1;
  double per_point = 0;
  for (const auto& [gap, member] : gaps) {
    further = std::max(0.0, further - (gap - reached) * longer);
    const double still_undecided = std::pow(further, probes);
    per_point += (undecided - still_undecided) / longer;
    shares[member] += per_point;
    undecided = still_undecided;
    reached = gap;
    --longer;
  }
  return shares;
}

std::vector<RingPoint> Ring::picture(std::size_t most) const {
  std::vector<std::size_t> chosen;
  for (std::size_t mark = 0; mark < std::min(most, points_.size()); ++mark) {
    chosen.push_back(
        points_.size() <= most ? mark : successor(static_cast<std::uint32_t>((mark << 32) / most)));
  }
  std::ranges::sort(chosen);
  chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
  std::vector<RingPoint> points;
  points.reserve(chosen.size());
  for (const std::size_t index : chosen) points.push_back(shown_point(points_[index]));
  return points;
}

}  // namespace rota
