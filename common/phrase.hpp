#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

#include "common/text.hpp"

namespace rota {

/// English with a `{name}` for each of so many values. A wrong count does not compile.
template <class... Values>
struct PhraseTemplate {
  consteval PhraseTemplate(const char* english) : text(english) {
    if (std::ranges::count(text, '{') != sizeof...(Values)) throw "one {name} for each value";
  }
  std::string_view text;
};

/// Something that Rota says. Programs test `code`, and translations fill in `arguments`.
///
///   Phrase("job_name_taken", "the group {group} already has a job named {name}", group, name)
///
/// A code keeps its meaning and its arguments' names from release to release. The English may
/// change.
struct Phrase {
  Phrase() = default;
  template <class... Values>
  Phrase(const char* code, PhraseTemplate<std::type_identity_t<Values>...> english,
         const Values&... values)
      : code(code) {
    fill(english.text, {fmt::to_string(values)...});
  }

  /// Words that are not Rota's own, such as a task's or a library's. They have no code.
  static Phrase verbatim(std::string text);

  bool operator==(const Phrase&) const = default;

  std::string code;
  TextMap arguments;
  std::string text;

 private:
  void fill(std::string_view english, std::initializer_list<std::string> values);
};

}  // namespace rota
