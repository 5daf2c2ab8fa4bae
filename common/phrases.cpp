#include "common/phrases.hpp"

namespace rota::phrases {

Phrase required() { return Phrase("required", "is required"); }

Phrase empty() { return Phrase("empty", "must not be empty"); }

Phrase repeated() { return Phrase("repeated", "appears twice"); }

Phrase name_repeated(std::string_view name) {
  return Phrase("name_repeated", "\"{name}\" appears twice", name);
}

Phrase not_boolean() { return Phrase("not_boolean", "must be true or false"); }

Phrase not_a_choice(std::string_view choices) {
  return Phrase("not_a_choice", "must be one of {choices}", choices);
}

Phrase too_long(std::size_t limit) {
  return Phrase("too_long", "must be at most {limit} bytes long", limit);
}

Phrase too_many_items(std::size_t limit) {
  return Phrase("too_many_items", "must have at most {limit} items", limit);
}

Phrase too_many_entries(std::size_t limit) {
  return Phrase("too_many_entries", "must have at most {limit} entries", limit);
}

Phrase job_not_found(std::int64_t job) {
  return Phrase("job_not_found", "there is no job {job}", job);
}

Phrase group_not_found(std::string_view group) {
  return Phrase("group_not_found", "there is no group \"{group}\"", group);
}

Phrase group_deleted() { return Phrase("group_deleted", "group deleted"); }

Phrase method_not_allowed(std::string_view methods) {
  return Phrase("method_not_allowed", "this path takes {methods}", methods);
}

Phrase too_many_calls() {
  return Phrase("too_many_calls", "the scheduler has too many calls waiting; try again soon");
}

Phrase stopping() { return Phrase("stopping", "the scheduler is stopping; try again"); }

Phrase internal_error() {
  return Phrase("internal_error",
                "the call failed unexpectedly; the scheduler's log has the cause");
}

}  // namespace rota::phrases
