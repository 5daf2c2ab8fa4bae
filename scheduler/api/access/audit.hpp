#pragma once

#include <memory>
#include <vector>

#include "scheduler/runtime/engine.hpp"
#include "scheduler/store/audit.hpp"

namespace rota::api {

/// Gathers the entries of one round of calls into a single write, so that a thousand triggers cost
/// a few statements. The engine takes a batch only between rounds. For the core's thread.
class AuditWriter : public Listener {
 public:
  explicit AuditWriter(Engine& engine) { engine.add_listener(*this); }

  void add(Turn& turn, std::vector<store::AuditEntry> entries);

  void on_round(Scheduler& /*core*/) override { gathering_.reset(); }
  void on_follow() override { gathering_.reset(); }

 private:
  std::shared_ptr<std::vector<store::AuditEntry>> gathering_;
};

}  // namespace rota::api
