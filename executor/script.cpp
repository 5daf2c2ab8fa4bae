#include "executor/script.hpp"

#include <algorithm>
#include <iterator>
#include <sstream>

#include "common/text.hpp"

namespace rota::executor {
namespace {

bool asks_to_split(std::string_view option) {
  return option.starts_with("--")
             ? option.starts_with("--split-string=")
             : option.starts_with('-') && option.find_first_not_of("vi", 1) == option.find('S') &&
                   option.find('S') != std::string_view::npos;
}

}  // namespace

std::string without_windows_marks(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  // The first line tells. Otherwise a carriage return is there on purpose.
  if (!text.substr(0, text.find('\n') + 1).ends_with("\r\n")) return std::string(text);
  std::string plain;
  plain.reserve(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at, 2) != "\r\n") plain += text[at];
  }
  return plain;
}

Interpreter choose_interpreter(std::string_view named, std::string_view script) {
  script.remove_prefix(std::min(script.find_first_not_of(" \t\n"), script.size()));
  if (named.empty() && script.starts_with("#!")) named = script.substr(2, script.find('\n') - 2);
  std::istringstream words{std::string(named)};
  Interpreter interpreter{{std::istream_iterator<std::string>(words), {}}, "script"};
  auto& arguments = interpreter.arguments;
  if (arguments.empty()) arguments = {"/bin/sh"};
  // `env -S` splits the rest of the line itself, and minds its quotes.
  if (arguments.size() > 2 && arguments[0].ends_with("env") && asks_to_split(arguments[1])) {
    const std::size_t rest =
        named.find(arguments[1], named.find(arguments[0]) + arguments[0].size());
    arguments = {arguments[0], std::string(trim_blanks(named.substr(rest)))};
  }
  // env searches the task's own PATH, as the task's own user.
  if (!arguments.front().starts_with('/')) arguments.insert(arguments.begin(), "/usr/bin/env");
  if (std::ranges::any_of(arguments, [](const std::string& word) {
        return word.ends_with("pwsh") || word.ends_with("powershell");
      })) {
    interpreter.file_name += ".ps1";
  }
  return interpreter;
}

}  // namespace rota::executor
