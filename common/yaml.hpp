#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "common/error.hpp"

namespace rota {

/// One YAML document, read as JSON. Anchors and `<<` merges work, within bounds.
class YamlFile {
 public:
  /// The keys that lead to a value. Lists add none.
  using Keys = std::span<const std::string_view>;
  /// Whether an unquoted scalar there is a number or a boolean if it looks like one. Everywhere
  /// else it is the text as typed, so that `no`, `1.10` and `007` stay what they are.
  using IsTyped = std::function<bool(Keys)>;

  /// Throws an Error that gives `name` and the line.
  YamlFile(std::string name, std::string text);
  ~YamlFile();

  /// Throws likewise for a repeated key, deep nesting or aliases that expand beyond reason.
  std::string json(const IsTyped& is_typed = {}) const;
  /// The error with the file's name and the line of its field in front.
  Error locate(const Error& error) const;

 private:
  class Tree;
  std::unique_ptr<Tree> tree_;
};

}  // namespace rota
