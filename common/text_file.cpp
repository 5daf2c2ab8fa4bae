#include "common/text_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "common/error.hpp"
#include "common/json_writer.hpp"

namespace rota {
namespace {

struct CloseUnlessStdin {
  void operator()(std::FILE* file) const {
    if (file != stdin) std::fclose(file);
  }
};

std::string read_bounded(const std::string& path, std::size_t max_bytes) {
  const std::unique_ptr<std::FILE, CloseUnlessStdin> file(
      path == "-" ? stdin : std::fopen(path.c_str(), "rbe"));
  std::string text;
  std::array<char, 65536> buffer{};
  while (file && text.size() <= max_bytes) {
    const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), file.get());
    if (count == 0) break;
    text.append(buffer.data(), count);
  }
  if (!file || std::ferror(file.get()) != 0) {
    throw Error(Cause::invalid,
                fmt::format("cannot read {}: {}", shown_path(path), std::strerror(errno)));
  }
  if (text.size() > max_bytes) {
    throw Error(Cause::too_large,
                fmt::format("{} is larger than {} bytes", shown_path(path), max_bytes));
  }
  return text;
}

}  // namespace

std::string read_text_file(const std::string& path, std::size_t max_bytes) {
  std::string text = read_bounded(path, max_bytes);
  std::size_t kept = 0;
  for (std::size_t i = text.starts_with("\xEF\xBB\xBF") ? 3 : 0; i < text.size(); ++i) {
    if (text[i] != '\r' || text[i + 1] != '\n') text[kept++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(kept);

  const std::string valid = valid_utf8(text);
  const auto fault =
      std::min(std::ranges::mismatch(text, valid).in1, std::ranges::find(text, '\0'));
  if (fault != text.end() || valid.size() != text.size()) {
    throw Error(Cause::invalid,
                fmt::format("{}:{}: this is not UTF-8 text; save the file as UTF-8",
                            shown_path(path), 1 + std::count(text.begin(), fault, '\n')));
  }
  return text;
}

std::string shown_path(const std::string& path) { return path == "-" ? "<stdin>" : path; }

}  // namespace rota
