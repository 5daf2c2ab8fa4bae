#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rota {

inline constexpr std::int32_t max_items_in_list = 1'000'000;

/// Takes the items of a `for_each` from a text that arrives in pieces: the elements of a JSON
/// array, or else its lines that are not blank. It keeps only what it has not given out.
class ItemList {
 public:
  /// `is_last` says that the text ends with this piece.
  void add(std::string_view piece, bool is_last);
  /// Absent at the end, and when it needs another piece. Throws Error if the list is malformed.
  std::optional<std::string> next();

  /// How many it has given.
  std::int32_t count() const { return count_; }
  bool is_exhausted() const { return expects_ == Expects::nothing; }
  bool has_all_pieces() const { return is_whole_; }
  std::size_t unread_bytes() const { return text_.size() - offset_; }

 private:
  enum class Expects : std::uint8_t { opening, line, first_element, element, blanks, nothing };

  std::string_view rest() const { return std::string_view(text_).substr(offset_); }
  void open();
  std::optional<std::string> next_line();
  std::optional<std::string> next_element();
  void check_size(std::size_t bytes) const;

  std::string text_;
  std::size_t offset_ = 0;
  std::int32_t count_ = 0;
  Expects expects_ = Expects::opening;
  bool is_whole_ = false;
};

}  // namespace rota
