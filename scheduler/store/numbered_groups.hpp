#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "scheduler/store/connection.hpp"

namespace rota::store {

/// A group that was imported from XXL-JOB, whose management calls name it by number.
struct NumberedGroup {
  std::int64_t id = 0;
  std::string name;
  std::string timezone;
};

/// In order of id.
std::vector<NumberedGroup> load_numbered_groups(Connection& db);
/// Creates or replaces.
void save_numbered_group(Connection& db, const NumberedGroup& group);

}  // namespace rota::store
