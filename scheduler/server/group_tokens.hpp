#pragma once

#include <cstddef>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "common/http/message.hpp"
#include "scheduler/runtime/engine.hpp"

namespace rota {

/// A copy of the groups' tokens, so that a stranger's large upload can be refused before it is
/// read. It decides nothing else: the core checks each call's token against its group.
class GroupTokens : public Listener {
 public:
  /// Before the engine starts.
  explicit GroupTokens(Engine& engine) { engine.add_listener(*this); }

  /// `usual`, unless no group has the token. Then it is small, and a request that announces more
  /// is refused as unauthenticated. From any thread.
  std::size_t body_limit(const http::Request& head, std::string_view token,
                         std::size_t usual) const;

 private:
  /// False while this scheduler does not lead, since only the leader knows.
  bool is_stranger(std::string_view token) const;
  void on_lead(Scheduler& core) override;
  void on_follow() override;
  void on_commit(Scheduler& core, const Batch& batch) override;

  mutable std::mutex mutex_;
  std::optional<std::vector<Group>> groups_;
};

}  // namespace rota
