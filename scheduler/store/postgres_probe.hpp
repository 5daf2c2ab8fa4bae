#pragma once

#include <optional>
#include <string>

namespace rota::store {

/// Why the PostgreSQL database cannot be used yet, or nothing if it can. Throws an Error for what
/// waiting does not mend: a bad URL, a server that turns the role away, or a transaction pooler.
std::optional<std::string> postgres_outage(const std::string& url);

}  // namespace rota::store
