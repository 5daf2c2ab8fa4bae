#include "scheduler/core/item_list.hpp"

#include "common/error.hpp"
#include "common/json_reader.hpp"
#include "common/protocol.hpp"

namespace rota {
namespace {

constexpr std::string_view list_blanks = " \t\r\n";
constexpr std::size_t not_there = std::string_view::npos;

/// The place of the comma or the bracket that ends the JSON value at the start of the text.
std::size_t end_of_element(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char sign = text[at];
    if (in_string) {
      at += sign == '\\' ? 1 : 0;
      in_string = sign != '"';
    } else if (depth == 0 && (sign == ',' || sign == ']')) {
      return at;
    } else {
      in_string = sign == '"';
      depth += sign == '[' || sign == '{' ? 1 : sign == ']' || sign == '}' ? -1 : 0;
    }
  }
  return not_there;
}

Error malformed_array(std::int32_t element, std::string_view cause) {
  return {Cause::invalid,
          Phrase("list_not_json",
                 "it begins with \"[\" but is no JSON array: at element {element}, {cause}",
                 element, cause)};
}

/// A string gives its text, and any other value itself as JSON.
std::string item_of_element(std::string_view element, std::int32_t number) try {
  thread_local JsonDocument parser;
  const JsonValue value = parser.parse(element);
  if (value.is_text()) return value.text(max_item_bytes);
  return std::string(element.substr(0, element.find_last_not_of(list_blanks) + 1));
} catch (const Error& error) {
  throw malformed_array(number, error.what());
}

}  // namespace

void ItemList::add(std::string_view piece, bool is_last) {
  text_.erase(0, std::exchange(offset_, 0));
  text_.append(piece);
  is_whole_ = is_last;
}

void ItemList::check_size(std::size_t bytes) const {
  if (bytes <= max_item_bytes) return;
  throw Error(Cause::invalid, Phrase("item_too_long", "item {item} is longer than {limit} bytes",
                                     count_ + 1, max_item_bytes));
}

void ItemList::open() {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (rest().starts_with(byte_order_mark)) offset_ += byte_order_mark.size();
  const std::size_t first = rest().find_first_not_of(list_blanks);
  if (first == not_there && !is_whole_ && rest().size() <= max_item_bytes) return;
  const bool is_array = first != not_there && rest()[first] == '[';
  expects_ = is_array ? Expects::first_element : Expects::line;
  if (is_array) offset_ += first + 1;
}

std::optional<std::string> ItemList::next_line() {
  while (!rest().empty()) {
    const std::size_t end = rest().find('\n');
    std::string_view line = rest().substr(0, end);
    if (line.ends_with('\r')) line.remove_suffix(1);
    check_size(line.size());
    if (end == not_there && !is_whole_) return std::nullopt;
    offset_ = end == not_there ? text_.size() : offset_ + end + 1;
    if (line.find_first_not_of(list_blanks) != not_there) return std::string(line);
  }
  if (is_whole_) expects_ = Expects::nothing;
  return std::nullopt;
}

std::optional<std::string> ItemList::next_element() {
  offset_ += std::min(rest().find_first_not_of(list_blanks), rest().size());
  if (expects_ == Expects::blanks) {
    if (!rest().empty()) throw malformed_array(count_ + 1, "more text follows its end");
    if (is_whole_) expects_ = Expects::nothing;
    return std::nullopt;
  }
  const std::size_t end = end_of_element(rest());
  check_size(std::min(end, rest().size()));
  if (end == not_there && is_whole_) throw malformed_array(count_ + 1, "the text ends");
  if (end == not_there) return std::nullopt;
  const std::string_view element = rest().substr(0, end);
  const bool is_last = rest()[end] == ']';
  const bool is_empty_array = is_last && end == 0 && expects_ == Expects::first_element;
  offset_ += end + 1;
  expects_ = is_last ? Expects::blanks : Expects::element;
  return is_empty_array ? next_element() : item_of_element(element, count_ + 1);
}

std::optional<std::string> ItemList::next() {
  if (expects_ == Expects::opening) open();
  if (expects_ == Expects::opening || expects_ == Expects::nothing) return std::nullopt;
  std::optional<std::string> item = expects_ == Expects::line ? next_line() : next_element();
  if (item && ++count_ > max_items_in_list) {
    throw Error(Cause::invalid,
                Phrase("list_too_long", "it has more than {limit} items", max_items_in_list));
  }
  return item;
}

}  // namespace rota
