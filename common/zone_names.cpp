#include "common/zone_names.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

namespace rota {
namespace {

std::map<std::string, std::string, std::less<>> read_old_zone_names() {
  const char* chosen = std::getenv("TZDIR");
  const std::filesystem::path folder =
      chosen != nullptr && *chosen != '\0' ? chosen : "/usr/share/zoneinfo";
  const auto each_row = [&folder](const char* file, const auto& visit) {
    std::ifstream lines(folder / file);
    for (std::string line, first, second, third; std::getline(lines, line);) {
      if (std::istringstream(line) >> first >> second >> third) visit(first, second, third);
    }
  };
  std::map<std::string, std::string, std::less<>> links;
  each_row("tzdata.zi", [&](const auto& kind, const auto& target, const auto& name) {
    if (kind == "L" && name != "UTC") links.emplace(name, target);
  });
  // A country's zone can be a link to a neighbour's with the same clocks, and is current all the
  // same.
  each_row("zone.tab", [&](const auto&, const auto&, const auto& name) { links.erase(name); });
  return links;
}

}  // namespace

std::string current_zone_name(std::string_view name) {
  static const auto old_names = read_old_zone_names();
  const auto found = old_names.find(name);
  return found == old_names.end() ? std::string(name) : found->second;
}

}  // namespace rota
