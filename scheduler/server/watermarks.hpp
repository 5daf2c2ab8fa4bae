#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "scheduler/core/scheduler.hpp"

namespace rota {

/// Signs the watermarks that executors keep, so that one which comes back is proof that the
/// database has been that far. One thread may use it.
class Watermarks {
 public:
  explicit Watermarks(std::string secret) : secret_(std::move(secret)) {}

  const std::string& write(const Watermark& watermark);
  /// What it claims, whether or not it is genuine.
  static std::optional<Watermark> read(std::string_view text);
  bool is_genuine(const Watermark& watermark, std::string_view text) const;

 private:
  std::string sign(const Watermark& watermark) const;

  std::string secret_;
  std::optional<Watermark> last_;
  std::string last_text_;
};

}  // namespace rota
