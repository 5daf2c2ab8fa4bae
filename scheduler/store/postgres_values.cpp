#include "scheduler/store/postgres_values.hpp"

#include <endian.h>

#include <algorithm>

#include "common/json_writer.hpp"

namespace rota::store::wire {
namespace {

template <class Integer>
void append_raw(std::string& out, Integer number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void append32(std::string& out, std::size_t number) {
  append_raw(out, htobe32(static_cast<std::uint32_t>(number)));
}

void append64(std::string& out, std::int64_t number) {
  append_raw(out, htobe64(static_cast<std::uint64_t>(number)));
}

void append_sized(std::string& out, std::string_view bytes) {
  append32(out, bytes.size());
  out.append(bytes);
}

bool is_plain(std::string_view text) {
  return std::all_of(text.begin(), text.end(),
                     [](char byte) { return static_cast<signed char>(byte) > 0; });
}

}  // namespace

Type type_of(ColumnType type) {
  constexpr std::array<Type, 3> types{{{20, 1016}, {25, 1009}, {17, 1001}}};
  return types[static_cast<std::size_t>(type)];
}

std::string storable(std::string_view text) {
  std::string copy(text);
  std::replace(copy.begin(), copy.end(), '\0', '\xff');
  return is_plain(copy) ? copy : valid_utf8(copy);
}

std::string encode(const sql::Value& value) {
  if (const auto* text = std::get_if<std::string_view>(&value)) return storable(*text);
  std::string out;
  append64(out, std::get<std::int64_t>(value));
  return out;
}

std::string encode_column(const Table& table, std::size_t column,
                          std::span<const sql::Parameter> values) {
  constexpr std::size_t null_size = 0xffffffff;
  const std::size_t width = table.columns.size();
  const std::size_t rows = values.size() / width;
  const ColumnType type = table.columns[column].type;
  std::string out;
  out.reserve(20 + 12 * rows);
  append32(out, 1);  // Dimensions
  append32(out, 1);  // May hold nulls
  append32(out, type_of(type).element);
  append32(out, rows);
  append32(out, 1);  // The first index
  for (std::size_t i = column; i < values.size(); i += width) {
    const sql::Value& value = values[i];
    const auto* text = std::get_if<std::string_view>(&value);
    if (const auto* number = std::get_if<std::int64_t>(&value)) {
      append32(out, sizeof *number);
      append64(out, *number);
    } else if (!text) {
      append32(out, null_size);
    } else if (type == ColumnType::bytes || is_plain(*text)) {
      append_sized(out, *text);
    } else {
      append_sized(out, storable(*text));
    }
  }
  return out;
}

}  // namespace rota::store::wire
