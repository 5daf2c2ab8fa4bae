#include "common/yaml.hpp"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <deque>
#include <sstream>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "common/json_reader.hpp"
#include "common/json_writer.hpp"
#include "common/text.hpp"

namespace rota {
namespace {

/// The usual causes of a syntax error on this line, counted from zero, or on the one before.
std::string syntax_hint(std::string_view text, std::size_t line) {
  const std::vector<std::string_view> lines = split_at(text, '\n');
  for (const std::size_t index : {line, line - 1}) {
    if (index >= lines.size()) continue;
    const auto has = [&](std::string_view part) {
      return lines[index].find(part) != std::string::npos;
    };
    if (lines[index].starts_with('\t')) return "; indent with spaces, not tabs";
    if (has("\u00a0")) return "; there is a no-break space where a space belongs";
    if (has(": *") || has(": @")) return "; put a value that starts with * or @ in quotes";
  }
  return "; check the indentation, and put a value that contains \": \" in quotes";
}

}  // namespace

/// Built from the parser's events, since yaml-cpp's own tree is several times slower and larger.
class YamlFile::Tree : public YAML::EventHandler {
 public:
  Tree(std::string name, std::string text)
      : name_(std::move(name)),
        max_cost_(std::min<std::size_t>((4 << 20) + 200 * text.size(), 512 << 20)) {
    // yaml-cpp lets an unclosed quote swallow the rest of the file, but not an end marker.
    text += text.ends_with('\n') ? "...\n" : "\n...\n";
    std::istringstream stream(std::move(text));
    try {
      YAML::Parser parser(stream);
      while (parser.HandleNextDocument(*this)) {
      }
    } catch (const YAML::Exception& error) {
      if (error.msg != YAML::ErrorMsg::DOC_IN_SCALAR) {
        fail(error.mark.line + 1, error.msg + syntax_hint(stream.view(), error.mark.line));
      }
      fail(nodes_.empty() ? 1 : nodes_.back().line, "a quote here or just below is never closed");
    }
  }

  std::string json(const IsTyped& is_typed) const {
    if (root_ == nullptr) return "null";
    Output out{.is_typed = is_typed};
    write(*root_, 0, out);
    return out.json.take();
  }

  Error locate(const Error& error) const {
    int line = 1;
    std::string_view path = error.field();
    for (const Node* node = root_; node != nullptr && !path.empty();)
      node = step(*node, path, line);
    return {error.cause(), fmt::format("{}:{}: {}", name_, line, error.what())};
  }

 private:
  enum class Kind : std::uint8_t { null, plain, quoted, list, map, alias };

  struct Node {
    Kind kind;
    int line;
    std::string text;
    /// The first child, or what an alias stands for. A map's children alternate: key, value.
    const Node* first = nullptr;
    const Node* next = nullptr;

    const Node& resolved() const { return kind == Kind::alias ? *first : *this; }
  };

  struct Output {
    const IsTyped& is_typed;
    JsonWriter json;
    std::vector<std::string_view> keys;
    std::size_t cost = 0;
  };

  using KeySet = std::unordered_set<std::string_view>;

  [[noreturn]] void fail(int line, std::string_view message) const {
    throw Error(Cause::invalid, fmt::format("{}:{}: {}", name_, line, message));
  }

  void check_depth(std::size_t depth, int line) const {
    if (depth < JsonDocument::max_depth) return;
    fail(line, fmt::format("nested more than {} levels deep", JsonDocument::max_depth));
  }

  Node& add(Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor, std::string text = {}) {
    Node& node = nodes_.emplace_back(Node{kind, mark.line + 1, std::move(text)});
    if (anchor != YAML::NullAnchor) anchors_[anchor] = &node;
    if (!open_.empty()) {
      *std::exchange(open_.back(), &node.next) = &node;
    } else if (kind != Kind::null) {
      if (root_ != nullptr) fail(node.line, "a second document starts here; a file holds one");
      root_ = &node;
    }
    return node;
  }

  void open(Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    check_depth(open_.size(), mark.line + 1);
    open_.push_back(&add(kind, mark, anchor).first);
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // The parser makes no progress past a stray comma.
    if (std::exchange(document_start_, mark.pos) == mark.pos)
      fail(mark.line + 1, "unexpected text");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(Kind::null, mark, anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(Kind::alias, mark, YAML::NullAnchor).first = anchors_.at(anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    if (tag.size() > 1 && tag.front() == '!') {
      fail(mark.line + 1, "YAML reads " + tag + " as a tag; put the value in quotes");
    }
    add(tag == "!" || tag.ends_with(":str") ? Kind::quoted : Kind::plain, mark, anchor, text);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open(Kind::list, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open(Kind::map, mark, anchor);
  }
  void OnSequenceEnd() override { open_.pop_back(); }
  void OnMapEnd() override { open_.pop_back(); }

  void charge(const Node& node, std::size_t depth, Output& out) const {
    check_depth(depth, node.line);
    out.cost += 16 + node.resolved().text.size();
    if (out.cost > max_cost_) fail(node.line, "aliases make this file expand too far");
  }

  void write(const Node& source, std::size_t depth, Output& out) const {
    charge(source, depth, out);
    const Node& node = source.resolved();
    if (node.kind == Kind::null) {
      out.json.null();
    } else if (node.kind == Kind::list) {
      out.json.begin_array();
      for (const Node* item = node.first; item; item = item->next) write(*item, depth + 1, out);
      out.json.end_array();
    } else if (node.kind == Kind::map) {
      KeySet written;
      out.json.begin_object();
      write_members(node, depth + 1, written, out);
      out.json.end_object();
    } else if (node.kind == Kind::plain && out.is_typed && out.is_typed(out.keys)) {
      write_typed(node.text, out.json);
    } else {
      out.json.value(node.text);
    }
  }

  static void write_typed(std::string_view text, JsonWriter& json) {
    const char* const end = text.data() + text.size();
    // Octal to some readers and decimal to others, so it stays text.
    const bool padded = text.size() > 1 && text[0] == '0' && text[1] != '.';
    const auto reads_as = [&](auto& number) {
      const auto result = std::from_chars(text.data(), end, number);
      return !padded && result.ec == std::errc() && result.ptr == end;
    };
    const auto is_any = [&](std::initializer_list<std::string_view> words) {
      return std::ranges::find(words, text) != words.end();
    };
    if (std::int64_t whole = 0; reads_as(whole)) {
      json.value(whole);
    } else if (double number = 0; reads_as(number) && std::isfinite(number)) {
      json.value(number);
    } else if (is_any({"true", "True", "TRUE", "yes", "Yes", "YES"})) {
      json.value(true);
    } else if (is_any({"false", "False", "FALSE", "no", "No", "NO"})) {
      json.value(false);
    } else {
      json.value(text);
    }
  }

  /// Writes the members that are not written yet: the map's own, then those that it merges.
  void write_members(const Node& map, std::size_t depth, KeySet& written, Output& out) const {
    KeySet own;
    const Node* merged = nullptr;
    for (const Node* entry = map.first; entry; entry = entry->next->next) {
      charge(*entry, depth, out);
      const Node& key = entry->resolved();
      if (key.kind != Kind::plain && key.kind != Kind::quoted) {
        fail(entry->line, "a key must be text; put this key or value in quotes");
      }
      if (!own.insert(key.text).second) fail(entry->line, key.text + ": appears twice");
      if (key.kind == Kind::plain && key.text == "<<") {
        merged = entry->next;
      } else if (written.insert(key.text).second) {
        out.json.key(key.text);
        out.keys.push_back(key.text);
        write(*entry->next, depth, out);
        out.keys.pop_back();
      }
    }
    if (merged != nullptr) merge(*merged, depth + 1, written, out);
  }

  void merge(const Node& source, std::size_t depth, KeySet& written, Output& out) const {
    charge(source, depth, out);
    const Node& node = source.resolved();
    if (node.kind == Kind::map) return write_members(node, depth, written, out);
    if (node.kind != Kind::list) fail(source.line, "<< merges a mapping or a list of them");
    for (const Node* item = node.first; item; item = item->next) {
      merge(*item, depth + 1, written, out);
    }
  }

  /// Follows the first part of `path`, and takes it off.
  static const Node* step(const Node& source, std::string_view& path, int& line) {
    const Node& node = source.resolved();
    if (node.kind == Kind::list && path.starts_with('[')) {
      std::size_t index = 0;
      std::from_chars(path.data() + 1, path.data() + path.size(), index);
      path.remove_prefix(path.find(']') + 1);
      const Node* item = node.first;
      while (item != nullptr && index-- > 0) item = item->next;
      if (item != nullptr) line = item->line;
      return item;
    }
    if (node.kind != Kind::map) return nullptr;
    if (path.starts_with('.')) path.remove_prefix(1);
    for (const Node* entry = node.first; entry; entry = entry->next->next) {
      const std::string& key = entry->resolved().text;
      if (!path.starts_with(key)) continue;
      const std::string_view rest = path.substr(key.size());
      if (!rest.empty() && rest.front() != '.' && rest.front() != '[') continue;
      path = rest;
      line = entry->line;
      return entry->next;
    }
    return nullptr;
  }

  std::string name_;
  std::size_t max_cost_;
  std::deque<Node> nodes_;
  const Node* root_ = nullptr;
  std::unordered_map<YAML::anchor_t, const Node*> anchors_;
  /// For each collection being read, where its next child is linked in.
  std::vector<const Node**> open_;
  int document_start_ = -1;
};

YamlFile::YamlFile(std::string name, std::string text)
    : tree_(std::make_unique<Tree>(std::move(name), std::move(text))) {}

YamlFile::~YamlFile() = default;

std::string YamlFile::json(const IsTyped& is_typed) const { return tree_->json(is_typed); }

Error YamlFile::locate(const Error& error) const { return tree_->locate(error); }

}  // namespace rota
