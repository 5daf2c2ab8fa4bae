#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rota::executor {

/// Shell text or a script without what editors on Windows add: a BOM, and CRLF line ends.
std::string without_windows_marks(std::string_view text);

/// How to run a script.
struct Interpreter {
  /// The script's path goes after these.
  std::vector<std::string> arguments;
  /// Some interpreters insist on an extension.
  std::string file_name;
};

/// `named` may have arguments. If it is empty, the script's `#!` line decides, or else /bin/sh.
Interpreter choose_interpreter(std::string_view named, std::string_view script);

}  // namespace rota::executor
