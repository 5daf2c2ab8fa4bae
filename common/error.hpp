#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include "common/phrase.hpp"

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
  Error(Cause cause, Phrase phrase, std::string field = {})
      : std::runtime_error(field.empty() ? phrase.text : field + ": " + phrase.text),
        cause_(cause),
        phrase_(std::move(phrase)),
        field_(std::move(field)) {}
  /// For what only a terminal or a log will show, which needs no code.
  Error(Cause cause, std::string message, std::string field = {})
      : Error(cause, Phrase::verbatim(std::move(message)), std::move(field)) {}

  Cause cause() const { return cause_; }
  /// what() without the field in front.
  const std::string& message() const { return phrase_.text; }
  const Phrase& phrase() const { return phrase_; }
  const std::string& field() const { return field_; }

  /// The same refusal, seen from the value that contains the field.
  Error within(const std::string& parent) const {
    if (parent.empty()) return *this;
    const bool joined = field_.empty() || field_.front() == '[';
    return {cause_, phrase_, parent + (joined ? "" : ".") + field_};
  }

 private:
  Cause cause_;
  Phrase phrase_;
  std::string field_;
};

}  // namespace rota
