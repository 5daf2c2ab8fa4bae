#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace rota {

/// Reads a file that a person wrote, or standard input for `-`, without its BOM and with LF
/// line ends. Throws an Error that names the file if it is unreadable, too large or not UTF-8.
std::string read_text_file(const std::string& path, std::size_t max_bytes);
/// What messages call that path.
std::string shown_path(const std::string& path);

std::string_view trim_blanks(std::string_view text);
std::vector<std::string_view> split_at(std::string_view text, char separator);

/// `text` with the control characters that could drive a terminal written as escapes, except
/// those in `keep`.
std::string printable(std::string_view text, std::string_view keep = {});

}  // namespace rota
