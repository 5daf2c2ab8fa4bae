#include "scheduler/core/requests.hpp"

namespace rota {

std::optional<JobKey> TriggerCall::name() const {
  if (idempotency_key.empty()) return std::nullopt;
  return fingerprint ? JobKey{0, actor + '\n' + idempotency_key}
                     : JobKey{items.front().job, idempotency_key};
}

Lookup TriggerCall::lookup() const {
  constexpr std::size_t bytes_like_a_row = 512;
  Lookup lookup{.idempotency_key = name()};
  for (const auto& [job, request] : items) {
    if (!request.key.empty()) lookup.keys.push_back({job, request.key});
    lookup.rows += 1 + (request.params ? request.params->size() / bytes_like_a_row : 0);
  }
  return lookup;
}

}  // namespace rota
