#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/decoder.hpp"
#include "executor/masker.hpp"

namespace rota::executor {

/// Turns a stream that a task writes into UTF-8 with its secrets masked. No piece that it gives
/// splits a character, but bytes that make none may remain.
class TextFilter {
 public:
  /// `encoding` is the task's, or empty for UTF-8. Throws Error if it is unknown.
  TextFilter(std::vector<std::string> secrets, const std::string& encoding);

  std::string feed(std::string_view bytes);
  /// What was held back.
  std::string finish();

  /// For a text that stands apart from the stream.
  std::string mask(std::string_view text) const { return masker_.mask(text); }
  std::string decode(std::string_view bytes) const;

 private:
  /// A secret may be printed as the task got it or in the task's encoding, so it is sought twice.
  struct Decoding {
    std::string encoding;
    Masker masker;
    Decoder decoder{encoding};
  };

  std::unique_ptr<Decoding> decoding_;
  Masker masker_;
};

}  // namespace rota::executor
