#include "common/json_reader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>

#include "common/phrases.hpp"
#include "common/spares.hpp"

namespace rota {

namespace dom = simdjson::dom;

struct JsonAccess {
  static dom::element element(const JsonValue& value) {
    return std::bit_cast<dom::element>(value.element_);
  }
  static JsonValue value(dom::element element) {
    JsonValue value;
    value.element_ = std::bit_cast<decltype(value.element_)>(element);
    return value;
  }
  static bool same(const JsonValue& a, dom::element b) { return a.element_ == value(b).element_; }
  // An element is a pointer to its document and a position in it.
  static dom::element root(const JsonValue& value) {
    return std::bit_cast<const dom::document*>(value.element_[0])->root();
  }
};

namespace {

constexpr std::size_t max_map_entries = 10'000;

/// `refusal` is called only for another type, since this is on the path of every value.
template <class T, class Refusal>
T element_as(const JsonValue& value, Refusal refusal) {
  T content{};
  if (JsonAccess::element(value).get(content) != simdjson::SUCCESS) value.fail(refusal());
  return content;
}

dom::object as_object(const JsonValue& value) {
  return element_as<dom::object>(value,
                                 [] { return Phrase("not_an_object", "must be an object"); });
}

dom::array as_array(const JsonValue& value) {
  return element_as<dom::array>(value, [] { return Phrase("not_a_list", "must be a list"); });
}

/// Builds the path backwards, on the way out from the target.
bool find_path(dom::element from, const JsonValue& target, std::string& path) {
  if (JsonAccess::same(target, from)) return true;
  if (from.is_object()) {
    for (const auto member : dom::object(from)) {
      if (!find_path(member.value, target, path)) continue;
      path.insert(0, fmt::format(".{}", utf8_prefix(member.key, 100)));
      return true;
    }
  } else if (from.is_array()) {
    std::size_t index = 0;
    for (const dom::element item : dom::array(from)) {
      if (find_path(item, target, path)) {
        path.insert(0, fmt::format("[{}]", index));
        return true;
      }
      ++index;
    }
  }
  return false;
}

/// simdjson does not say where it stopped, so a slower parser looks again.
class FaultFinder : public nlohmann::json_sax<nlohmann::json> {
 public:
  std::string fault = "a number is out of range";

  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool start_object(std::size_t) override { return true; }
  bool key(string_t&) override { return true; }
  bool end_object() override { return true; }
  bool start_array(std::size_t) override { return true; }
  bool end_array() override { return true; }
  bool parse_error(std::size_t, const std::string&,
                   const nlohmann::json::exception& error) override {
    const std::string_view text = error.what();
    const std::string_view account = text.substr(text.find("] ") + 2);
    fault = account.substr(0, account.find("; last read"));  // What was read may be a secret.
    return false;
  }
};

Error malformed(std::string_view text, simdjson::error_code code) {
  if (code == simdjson::EMPTY)
    return {Cause::invalid, Phrase("json_empty", "expected JSON, but there is nothing")};
  if (code == simdjson::MEMALLOC) throw std::bad_alloc();
  if (code == simdjson::DEPTH_ERROR) {
    return {Cause::invalid, Phrase("json_too_deep", "the JSON is nested deeper than {limit} levels",
                                   JsonDocument::max_depth)};
  }
  FaultFinder finder;
  nlohmann::json::sax_parse(text, &finder);
  return {Cause::invalid,
          Phrase("json_malformed", "malformed JSON: {fault}", utf8_prefix(finder.fault, 300))};
}

}  // namespace

bool JsonValue::is_null() const { return JsonAccess::element(*this).is_null(); }
bool JsonValue::is_text() const { return JsonAccess::element(*this).is_string(); }
bool JsonValue::is_integer() const { return JsonAccess::element(*this).is_int64(); }
bool JsonValue::is_array() const { return JsonAccess::element(*this).is_array(); }
bool JsonValue::is_object() const { return JsonAccess::element(*this).is_object(); }

bool JsonValue::boolean() const { return element_as<bool>(*this, phrases::not_boolean); }
double JsonValue::number() const {
  return element_as<double>(*this, [] { return Phrase("not_a_number", "must be a number"); });
}
std::string_view JsonValue::view() const {
  return element_as<std::string_view>(*this, [] { return Phrase("not_text", "must be text"); });
}

std::int64_t JsonValue::integer(std::int64_t min, std::int64_t max) const {
  const auto number = element_as<std::int64_t>(
      *this, [] { return Phrase("not_a_whole_number", "must be a whole number"); });
  if (number < min) fail(Phrase("number_too_small", "must be at least {least}", min));
  if (number > max) fail(Phrase("number_too_large", "must be at most {most}", max));
  return number;
}

std::string JsonValue::text(std::size_t max_bytes) const {
  const std::string_view content = view();
  if (content.size() > max_bytes) fail(phrases::too_long(max_bytes));
  if (content.find('\0') != std::string_view::npos)
    fail(Phrase("contains_nul", "must not contain a NUL character"));
  return std::string(content);
}

TextMap JsonValue::text_map(std::size_t max_bytes) const {
  if (as_object(*this).size() > max_map_entries) {
    fail(phrases::too_many_entries(max_map_entries));
  }
  TextMap map;
  each_member([&](std::string_view name, JsonValue content) {
    if (name.empty() || name.size() > 512 || name.find('\0') != std::string_view::npos) {
      fail(Phrase("bad_entry_name", "names must be 1 to 512 bytes long, without NUL"));
    }
    map.emplace_back(name, content.text(max_bytes));
  });
  std::ranges::sort(map);
  const auto twice = std::ranges::adjacent_find(map, {}, &TextMap::value_type::first);
  if (twice != map.end()) fail(phrases::name_repeated(twice->first));
  return map;
}

Time JsonValue::time() const {
  return checked([content = view()] { return parse_time(content); });
}

Duration JsonValue::duration() const {
  if (!is_text()) fail(Phrase("duration_not_text", "must be a duration in text, such as \"90s\""));
  return checked([this] { return parse_duration(view()); });
}

std::optional<JsonValue> JsonValue::find(std::string_view key) const {
  dom::element member;
  if (as_object(*this).at_key(key).get(member) != simdjson::SUCCESS || member.is_null()) return {};
  return JsonAccess::value(member);
}

JsonValue JsonValue::at(std::string_view key) const {
  if (const auto member = find(key)) return *member;
  throw Error(Cause::invalid, phrases::required(), std::string(key)).within(path());
}

void JsonValue::allow_only(std::initializer_list<std::string_view> keys) const {
  std::uint64_t seen = 0;
  for (const auto member : as_object(*this)) {
    const auto* const known = std::ranges::find(keys, member.key);
    if (known == keys.end()) {
      JsonAccess::value(member.value)
          .fail(Phrase("unknown_field", "unknown field; the known ones are {known}",
                       fmt::join(keys, ", ")));
    }
    const std::uint64_t bit = std::uint64_t{1} << (known - keys.begin());
    if ((seen & bit) != 0) JsonAccess::value(member.value).fail(phrases::repeated());
    seen |= bit;
  }
}

void JsonValue::each_member(const std::function<void(std::string_view, JsonValue)>& visit) const {
  for (const auto member : as_object(*this)) visit(member.key, JsonAccess::value(member.value));
}

std::size_t JsonValue::size() const { return as_array(*this).size(); }

void JsonValue::each_item(const std::function<void(JsonValue)>& visit) const {
  for (const dom::element item : as_array(*this)) visit(JsonAccess::value(item));
}

std::string JsonValue::dump() const { return simdjson::minify(JsonAccess::element(*this)); }

std::string JsonValue::path() const {
  std::string path;
  find_path(JsonAccess::root(*this), *this, path);
  return path.starts_with('.') ? path.substr(1) : path;
}

void JsonValue::fail(Phrase phrase) const {
  std::string field = path();
  if (field.empty()) phrase.text.insert(0, "the JSON ");
  throw Error(Cause::invalid, std::move(phrase), std::move(field));
}

struct JsonDocument::Parser : dom::parser {
  /// Small parsers are used again: making one for each request costs more than its parsing does.
  using Spare = Spares<Parser, 256>;
};

JsonDocument::JsonDocument() : parser_(Parser::Spare::take()) {
  if (parser_) return;
  parser_ = std::make_unique<Parser>();
  if (parser_->allocate(256, max_depth) != simdjson::SUCCESS) throw std::bad_alloc();
}
JsonDocument::JsonDocument(JsonDocument&&) noexcept = default;
JsonDocument& JsonDocument::operator=(JsonDocument&&) noexcept = default;

JsonDocument::~JsonDocument() {
  if (parser_ && parser_->capacity() <= 1024) Parser::Spare::give_back(std::move(parser_));
}

JsonValue JsonDocument::parse(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (text.empty()) throw malformed(text, simdjson::EMPTY);
  dom::element root;
  const simdjson::error_code code = parser_->parse(text.data(), text.size()).get(root);
  if (code != simdjson::SUCCESS) throw malformed(text, code);
  return JsonAccess::value(root);
}

}  // namespace rota
