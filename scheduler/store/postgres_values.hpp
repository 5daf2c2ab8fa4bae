#pragma once

// Values in the binary form of PostgreSQL's protocol.

#include <span>
#include <string>
#include <string_view>

#include "scheduler/store/database.hpp"

namespace rota::store::wire {

/// The server's own numbers for a type and for an array of it.
struct Type {
  unsigned element;
  unsigned array;
};
Type type_of(ColumnType type);

/// `text` as PostgreSQL can hold it, with U+FFFD for NUL and for what is not UTF-8.
std::string storable(std::string_view text);
/// Not for a null.
std::string encode(const sql::Value& value);
/// One column of rows that are laid out as for Database::put().
std::string encode_column(const Table& table, std::size_t column,
                          std::span<const sql::Parameter> values);

}  // namespace rota::store::wire
