#include "executor/masker.hpp"

#include <algorithm>
#include <bit>

#include "common/json_writer.hpp"
#include "common/text.hpp"

namespace rota::executor {
namespace {

/// Shorter parts of a secret, such as a brace on a line of its own, would hide innocent text.
constexpr std::size_t shortest_secret_part = 8;

/// How many bytes at the end belong to a UTF-8 character that is not complete.
std::size_t incomplete_character_bytes(std::string_view bytes) {
  for (std::size_t back = 1; back <= std::min<std::size_t>(3, bytes.size()); ++back) {
    const auto length = static_cast<std::size_t>(
        std::countl_one(static_cast<unsigned char>(bytes[bytes.size() - back])));
    if (length != 1) return length > back && length <= 4 ? back : 0;
  }
  return 0;
}

}  // namespace

std::string Masker::feed(std::string_view bytes) {
  pending_.append(bytes);
  return release(pending_.size() - undecided_bytes());
}

std::string Masker::mask(std::string_view text) const {
  Masker alone(secrets_);
  alone.pending_ = text;
  return alone.finish();
}

std::size_t Masker::undecided_bytes() const {
  const std::string_view pending = pending_;
  std::size_t longest = incomplete_character_bytes(pending);
  for (const std::string& secret : secrets_) {
    for (std::size_t size = std::min(secret.size() - 1, pending.size()); size > longest; --size) {
      if (secret.starts_with(pending.substr(pending.size() - size))) longest = size;
    }
  }
  return longest;
}

std::string Masker::release(std::size_t count) {
  std::vector<std::pair<std::size_t, std::size_t>> matches;
  for (const std::string& secret : secrets_) {
    for (auto at = pending_.find(secret); at < count; at = pending_.find(secret, at + 1)) {
      matches.emplace_back(at, at + secret.size());
    }
  }
  std::ranges::sort(matches);

  std::string shown;
  std::size_t done = hidden_;
  for (const auto& [begin, end] : matches) {
    if (begin >= done) shown.append(pending_, done, begin - done).append("***");
    done = std::max(done, end);
  }
  if (done < count) shown.append(pending_, done, count - done);
  hidden_ = done > count ? done - count : 0;
  pending_.erase(0, count);
  return shown;
}

std::vector<std::string> secrets_of(const Start& start) {
  std::vector<std::string> secrets;
  const auto add = [&secrets](std::string_view secret, std::size_t shortest) {
    secret = trim_blanks(secret);
    if (secret.size() >= shortest) secrets.emplace_back(secret);
  };
  for (const auto& [name, value] : start.secret_env) {
    add(value, 1);
    if (value.find('\n') == std::string::npos) continue;
    for (const auto& line : split_at(value, '\n')) add(line, shortest_secret_part);
  }
  for (const auto& [name, value] : start.secret_headers) {
    add(value, 1);
    // The credential after a scheme such as "Bearer".
    if (const auto space = value.find(' '); space != std::string::npos) add(value.substr(space), 4);
  }
  return secrets;
}

}  // namespace rota::executor
