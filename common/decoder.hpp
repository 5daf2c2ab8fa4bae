#pragma once

#include <iconv.h>

#include <string>
#include <string_view>

namespace rota {

/// Turns a stream in another encoding into UTF-8, wherever its pieces happen to be split. A byte
/// that makes no character comes out as `\xNN`.
class Decoder {
 public:
  /// `encoding` is one of iconv's names. Throws Error if this host does not have it.
  explicit Decoder(const std::string& encoding);
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder();

  /// It holds back a character that is not complete, unless this is the last piece.
  std::string feed(std::string_view bytes, bool is_last = false);

 private:
  iconv_t converter_;
  std::string pending_;
};

/// Whether it is valid UTF-8 without NUL.
bool is_text(std::string_view bytes);
/// `bytes` with `\xNN` for NUL, and for each that is not part of a UTF-8 character.
std::string with_escaped_bytes(std::string_view bytes);

}  // namespace rota
