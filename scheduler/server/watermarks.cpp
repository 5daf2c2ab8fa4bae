#include "scheduler/server/watermarks.hpp"

#include <fmt/format.h>

#include <charconv>

#include "common/text.hpp"

namespace rota {

std::string Watermarks::sign(const Watermark& watermark) const {
  const std::string numbers = fmt::format("{}.{}.{}.{}.", watermark.leader, watermark.next_job,
                                          watermark.next_run, watermark.next_sequence);
  const std::string digest = hmac_sha256(secret_, "watermark " + numbers);
  const std::vector<unsigned char> half(digest.begin(), digest.begin() + 16);
  return fmt::format("{}{:02x}", numbers, fmt::join(half, ""));
}

const std::string& Watermarks::write(const Watermark& watermark) {
  if (std::exchange(last_, watermark) != watermark) last_text_ = sign(watermark);
  return last_text_;
}

std::optional<Watermark> Watermarks::read(std::string_view text) {
  Watermark watermark;
  const char* next = text.data();
  const char* end = next + text.size();
  for (std::int64_t* number :
       {&watermark.leader, &watermark.next_job, &watermark.next_run, &watermark.next_sequence}) {
    const auto [stop, error] = std::from_chars(next, end, *number);
    if (error != std::errc() || stop == end) return std::nullopt;
    next = stop + 1;
  }
  return watermark;
}

bool Watermarks::is_genuine(const Watermark& watermark, std::string_view text) const {
  return same_secret(text, sign(watermark));
}

}  // namespace rota
