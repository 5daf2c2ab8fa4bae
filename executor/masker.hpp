#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/protocol.hpp"

namespace rota::executor {

/// Replaces secrets with `***` in a stream, wherever its pieces happen to be split.
class Masker {
 public:
  explicit Masker(std::vector<std::string> secrets) : secrets_(std::move(secrets)) {}

  /// What can be shown so far. It holds back an ending that may be the start of a secret or of a
  /// UTF-8 character.
  std::string feed(std::string_view bytes);
  /// What was held back.
  std::string finish() { return release(pending_.size()); }
  /// Masks a text that stands alone.
  std::string mask(std::string_view text) const;

 private:
  std::size_t undecided_bytes() const;
  std::string release(std::size_t count);

  std::vector<std::string> secrets_;
  std::string pending_;
  /// How many bytes at the front of `pending_` belong to a secret whose mask is already out.
  std::size_t hidden_ = 0;
};

/// The start's secrets, with the parts of them that programs tend to print alone.
std::vector<std::string> secrets_of(const Start& start);

}  // namespace rota::executor
