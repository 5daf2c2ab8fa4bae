#include "executor/output_writer.hpp"

#include <fmt/core.h>

namespace rota::executor {
namespace {

/// Filtering copies, so a large text goes through in parts.
constexpr std::size_t filtered_part_bytes = 64 << 10;

}  // namespace

OutputWriter::OutputWriter(Spool& spool, const Start& start, const std::string& encoding)
    : filter_(secrets_of(start), encoding),
      output_(std::make_unique<RunOutput>(spool, start.run)),
      limit_(start.max_output) {}

void OutputWriter::append(std::string_view bytes) {
  given_bytes_ += bytes.size();
  if (given_bytes_ > limit_) output_.reset();
  for (std::size_t at = 0; output_ && at < bytes.size(); at += filtered_part_bytes)
    keep(filter_.feed(bytes.substr(at, filtered_part_bytes)));
}

std::unique_ptr<RunOutput> OutputWriter::finish() {
  if (output_) keep(filter_.finish());
  return std::move(output_);
}

void OutputWriter::keep(std::string_view filtered) {
  const std::string text = with_escaped_bytes(filtered);
  has_escapes_ = has_escapes_ || text.size() != filtered.size();
  if (static_cast<std::size_t>(output_->size()) + text.size() > limit_) return output_.reset();
  output_->append(text);
}

std::string describe_excess(std::size_t limit) {
  constexpr std::size_t mebibyte = 1 << 20;
  if (limit % mebibyte == 0) return fmt::format("longer than {} MiB", limit / mebibyte);
  if (limit != small_output_bytes) return fmt::format("longer than {} bytes", limit);
  return fmt::format("longer than {} bytes; a job with dependants may publish {} MiB", limit,
                     max_output_bytes / mebibyte);
}

}  // namespace rota::executor
