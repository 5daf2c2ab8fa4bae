#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace rota {

/// Why a request was turned down. The values are the HTTP statuses that report them.
enum class Cause {
  invalid = 400,
  unauthenticated = 401,
  forbidden = 403,
  not_found = 404,
  conflict = 409,
  stale = 412,
  too_large = 413,
  overloaded = 429,
  internal = 500,
  unavailable = 503,
};

/// A refusal, written for the person who will read it: what is wrong and how to fix it.
/// Whatever throws one has changed nothing.
class Error : public std::runtime_error {
 public:
  /// `field` is the path of the offending input, such as `jobs[3].schedule.cron`.
  Error(Cause cause, const std::string& message, std::string field = {})
      : std::runtime_error(field.empty() ? message : field + ": " + message),
        cause_(cause),
        message_(message),
        field_(std::move(field)) {}

  Cause cause() const { return cause_; }
  /// what() without the field in front.
  const std::string& message() const { return message_; }
  const std::string& field() const { return field_; }

  /// The same refusal, seen from the value that contains the field.
  Error within(const std::string& parent) const {
    if (parent.empty()) return *this;
    const bool joined = field_.empty() || field_.front() == '[';
    return {cause_, message_, parent + (joined ? "" : ".") + field_};
  }

 private:
  Cause cause_;
  std::string message_;
  std::string field_;
};

}  // namespace rota
