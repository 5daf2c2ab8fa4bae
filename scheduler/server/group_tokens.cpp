#include "scheduler/server/group_tokens.hpp"

#include <algorithm>
#include <charconv>

namespace rota {

std::size_t GroupTokens::body_limit(const http::Request& head, std::string_view token,
                                    std::size_t usual) const {
  constexpr std::size_t small_body = 16 << 10;
  const std::string_view length = head.header("Content-Length");
  std::size_t announced = 0;
  std::from_chars(length.data(), length.data() + length.size(), announced);
  if (!length.empty() && announced <= small_body) return small_body;
  if (!is_stranger(token)) return usual;
  if (length.empty()) return small_body;
  throw Error(Cause::unauthenticated,
              Phrase("group_token_unknown", "the token is not the executor token of any group"));
}

bool GroupTokens::is_stranger(std::string_view token) const {
  const Time now = wall_now();
  const std::lock_guard lock(mutex_);
  return groups_ && std::ranges::none_of(
                        *groups_, [&](const Group& each) { return each.accepts(token, now); });
}

void GroupTokens::on_lead(Scheduler& core) {
  const std::lock_guard lock(mutex_);
  groups_ = core.groups();
}

void GroupTokens::on_follow() {
  const std::lock_guard lock(mutex_);
  groups_.reset();
}

void GroupTokens::on_commit(Scheduler& core, const Batch& batch) {
  if (!batch.groups.empty() || !batch.deleted_groups.empty()) on_lead(core);
}

}  // namespace rota
