#pragma once

// The phrases that several parts of Rota say, each named for its code.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "common/phrase.hpp"

namespace rota::phrases {

Phrase required();
Phrase empty();
Phrase repeated();
Phrase name_repeated(std::string_view name);
Phrase not_boolean();
Phrase not_a_choice(std::string_view choices);
Phrase too_long(std::size_t limit);
Phrase too_many_items(std::size_t limit);
Phrase too_many_entries(std::size_t limit);
Phrase job_not_found(std::int64_t job);
Phrase group_not_found(std::string_view group);
Phrase group_deleted();
Phrase method_not_allowed(std::string_view methods);
Phrase too_many_calls();
Phrase stopping();
Phrase internal_error();

}  // namespace rota::phrases
