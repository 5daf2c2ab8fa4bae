#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "executor/run_output.hpp"
#include "executor/text_filter.hpp"

namespace rota::executor {

/// Makes a run's output from what its task gives, a piece at a time: decoded, masked, valid as
/// text and within the start's limit. One thread at a time may use it.
class OutputWriter {
 public:
  /// `encoding` is that of what is appended, or empty for UTF-8.
  OutputWriter(Spool& spool, const Start& start, const std::string& encoding);

  void append(std::string_view bytes);
  /// Call it once, after the last append(). Null if the output is too long: dependants take it as
  /// data, and half of it would be wrong data.
  std::unique_ptr<RunOutput> finish();
  bool is_too_long() const { return !output_; }
  /// Whether some bytes made no character, and are there as `\xNN`.
  bool has_escapes() const { return has_escapes_; }

 private:
  void keep(std::string_view filtered);

  TextFilter filter_;
  std::unique_ptr<RunOutput> output_;
  std::size_t limit_;
  std::size_t given_bytes_ = 0;
  bool has_escapes_ = false;
};

/// Such as "longer than 64 MiB".
std::string describe_excess(std::size_t limit);

}  // namespace rota::executor
