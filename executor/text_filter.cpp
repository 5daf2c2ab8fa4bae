#include "executor/text_filter.hpp"

namespace rota::executor {

TextFilter::TextFilter(std::vector<std::string> secrets, const std::string& encoding)
    : decoding_(encoding.empty() ? nullptr : new Decoding{encoding, Masker(secrets)}),
      masker_(std::move(secrets)) {}

std::string TextFilter::feed(std::string_view bytes) {
  return decoding_ ? masker_.feed(decoding_->decoder.feed(decoding_->masker.feed(bytes)))
                   : masker_.feed(bytes);
}

std::string TextFilter::finish() {
  if (!decoding_) return masker_.finish();
  const std::string text = masker_.feed(decoding_->decoder.feed(decoding_->masker.finish(), true));
  return text + masker_.finish();
}

std::string TextFilter::decode(std::string_view bytes) const {
  if (!decoding_) return std::string(bytes);
  return Decoder(decoding_->encoding).feed(masker_.mask(bytes), true);
}

}  // namespace rota::executor
