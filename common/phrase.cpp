#include "common/phrase.hpp"

namespace rota {

Phrase Phrase::verbatim(std::string text) {
  Phrase phrase;
  phrase.text = std::move(text);
  return phrase;
}

void Phrase::fill(std::string_view english, std::initializer_list<std::string> values) {
  for (const std::string& value : values) {
    const std::size_t open = english.find('{');
    const std::size_t close = english.find('}', open);
    text.append(english.substr(0, open)).append(value);
    set_value(arguments, std::string(english.substr(open + 1, close - open - 1)), value);
    english.remove_prefix(close + 1);
  }
  text.append(english);
}

}  // namespace rota
