#include "executor/run_output.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <tuple>

#include "common/decoder.hpp"
#include "executor/file.hpp"

namespace rota::executor {
namespace {

constexpr std::size_t max_output_memory_per_run = 256 << 10;
constexpr std::size_t longest_character_bytes = 4;
constexpr std::string_view output_extension = ".output";

std::filesystem::path saved_output_path(const Spool& spool, RunId run) {
  return spool.folder / fmt::format("{}{}", run, output_extension);
}

}  // namespace

RunOutput::~RunOutput() {
  if (!saved_) remove_file();
}

std::unique_ptr<RunOutput> RunOutput::load(Spool& spool, const Result& result) {
  std::filesystem::path path = saved_output_path(spool, result.run);
  if (File(path, O_RDONLY).size() != result.output_size) return nullptr;
  auto output = std::make_unique<RunOutput>(spool, result.run);
  output->file_ = std::move(path);
  output->file_size_ = result.output_size;
  output->saved_ = true;
  spool.disk_bytes += result.output_size;
  return output;
}

bool RunOutput::is_its_file(const std::filesystem::path& path) {
  return path.extension() == output_extension;
}

void RunOutput::append(std::string_view text) {
  memory_.append(text);
  // Once a spill has failed, the rest stays here rather than try the disk for every piece.
  const bool has_just_filled = memory_.size() > max_output_memory_per_run &&
                               memory_.size() - text.size() <= max_output_memory_per_run;
  if (has_just_filled) spill();
}

std::string RunOutput::read(std::int64_t offset, std::size_t max_bytes) const {
  max_bytes = std::max(max_bytes, longest_character_bytes);
  if (offset >= file_size_) {
    return std::string(
        utf8_prefix(std::string_view(memory_).substr(static_cast<std::size_t>(offset - file_size_)),
                    max_bytes));
  }
  const auto wanted = std::min(max_bytes + 1, static_cast<std::size_t>(file_size_ - offset));
  std::string text = File(file_, O_RDONLY).read(wanted, offset);
  if (text.size() < wanted) return {};
  text.resize(utf8_prefix(text, max_bytes).size());
  // A power cut can leave a file of the right size that is full of NUL.
  return is_text(text) ? text : std::string();
}

bool RunOutput::save() {
  if (saved_) return true;
  std::filesystem::path path = saved_output_path(spool_, run_);
  if (!spill() || ::rename(file_.c_str(), path.c_str()) != 0) return false;
  file_ = std::move(path);
  return saved_ = true;
}

void RunOutput::remove_file() {
  if (file_.empty()) return;
  ::unlink(std::exchange(file_, {}).c_str());
  spool_.disk_bytes -= std::exchange(file_size_, 0);
}

bool RunOutput::spill() {
  if (memory_.empty()) return true;
  if (spool_.disk_bytes + std::ssize(memory_) > spool_.max_disk_bytes) return false;
  // Not named by the run yet: one of an earlier installation may still be going under the same id.
  if (file_.empty()) file_ = spool_.folder / kernel_id("uuid").append(output_extension);
  const File file(file_, file_size_ == 0 ? O_WRONLY | O_CREAT : O_WRONLY);
  if (!file.write(memory_, file_size_)) {
    std::ignore = ::ftruncate(file.descriptor(), file_size_);
    return false;
  }
  file_size_ += std::ssize(memory_);
  spool_.disk_bytes += std::ssize(memory_);
  std::string().swap(memory_);
  return true;
}

}  // namespace rota::executor
