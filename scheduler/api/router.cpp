#include "scheduler/api/router.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace rota::api {
namespace {

constexpr std::array<std::string_view, 2> api_prefix{"api", "v1"};

std::vector<std::string_view> pattern_of(std::string_view path) {
  std::vector<std::string_view> pattern(api_prefix.begin(), api_prefix.end());
  while (!path.empty()) {
    path.remove_prefix(1);
    pattern.push_back(path.substr(0, path.find('/')));
    path.remove_prefix(pattern.back().size());
  }
  return pattern;
}

bool is_placeholder(std::string_view segment) { return segment.front() == '{'; }

}  // namespace

Router::Router(Routes routes) : routes_(std::move(routes)) {
  for (const Endpoint& route : routes_) patterns_.push_back(pattern_of(route.path));
}

bool Router::matches(std::size_t route, const http::Request& head) const {
  const auto& pattern = patterns_[route];
  const auto fits = [](std::string_view expected, const std::string& segment) {
    return is_placeholder(expected) ? !segment.empty() : expected == segment;
  };
  // Paths differ at their ends.
  const auto& path = head.segments;
  if (!std::equal(pattern.rbegin(), pattern.rend(), path.rbegin(), path.rend(), fits)) return false;
  // A path that some route spells out is no value for a placeholder, whatever the method.
  const auto spells_out = [&](const std::vector<std::string_view>& other) {
    return std::equal(other.rbegin(), other.rend(), path.rbegin(), path.rend()) &&
           std::ranges::none_of(other, is_placeholder);
  };
  return spells_out(pattern) || std::ranges::none_of(patterns_, spells_out);
}

const Endpoint* Router::find(const http::Request& head) const {
  for (std::size_t i = 0; i < routes_.size(); ++i) {
    if (patterns_[i].size() != head.segments.size()) continue;
    if (routes_[i].method == head.method && matches(i, head)) return &routes_[i];
  }
  return nullptr;
}

std::string Router::methods_for(const http::Request& head) const {
  std::string methods;
  for (std::size_t i = 0; i < routes_.size(); ++i) {
    if (matches(i, head) && methods.find(routes_[i].method) == std::string::npos) {
      methods.append(methods.empty() ? "" : ", ").append(routes_[i].method);
    }
  }
  return methods;
}

std::size_t segment_index(const Endpoint& route, std::string_view name) {
  const std::size_t at = route.path.find("{" + std::string(name) + "}");
  if (at == std::string_view::npos) throw std::logic_error("the route has no such segment");
  const std::string_view before = route.path.substr(0, at);
  return api_prefix.size() + std::count(before.begin(), before.end(), '/') - 1;
}

}  // namespace rota::api
