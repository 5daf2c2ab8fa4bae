#pragma once

#include <span>
#include <string_view>

namespace rota {

/// A file that the build compiled into the program. See cmake/embed.cmake.
struct EmbeddedFile {
  /// Relative to the embedded folder.
  std::string_view name;
  std::string_view content;
};

/// Sorted by name.
using EmbeddedFiles = std::span<const EmbeddedFile>;

}  // namespace rota
