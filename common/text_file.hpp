#pragma once

#include <cstddef>
#include <string>

namespace rota {

/// Reads a file that a person wrote, or standard input for `-`, without its BOM and with LF
/// line ends. Throws an Error that names the file if it is unreadable, too large or not UTF-8.
std::string read_text_file(const std::string& path, std::size_t max_bytes);
/// What messages call that path.
std::string shown_path(const std::string& path);

}  // namespace rota
