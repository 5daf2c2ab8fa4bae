#pragma once

#include <string>
#include <string_view>

namespace rota {

/// The name that the time zone database gives a zone today, such as America/New_York for
/// US/Eastern. Systems drop the old names' files. Any other name is returned as it is.
std::string current_zone_name(std::string_view name);

}  // namespace rota
