#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "scheduler/runtime/engine.hpp"
#include "scheduler/store/queries.hpp"

namespace rota::api {

/// What a caller did.
struct Action {
  /// Such as `job.update`.
  std::string name;
  /// Empty if it concerns the whole installation.
  std::string group;
  /// The name of what was acted on.
  std::string target;
  JobId job = 0;
  /// Never a secret.
  std::string detail;
};

struct AuditEntry {
  Action action;
  Time at;
  std::string actor;
  std::string address;
  /// Set by the database.
  std::int64_t id = 0;
};

struct AuditFilter {
  store::Groups groups;
  std::optional<std::string> actor;
  std::optional<std::string> action;
  std::optional<JobId> job;
};

/// Also removes triggers and sign-ins once a million entries have followed them.
void append_audit(sql::Connection& db, std::span<const AuditEntry> entries);

/// Gathers the entries of one round of calls into a single write, so that a thousand triggers cost
/// a few statements. The engine takes a batch only between rounds. For the core's thread.
class AuditWriter : public Listener {
 public:
  explicit AuditWriter(Engine& engine) { engine.add_listener(*this); }

  void add(Turn& turn, std::vector<AuditEntry> entries);

  void on_round(Scheduler& /*core*/) override { gathering_.reset(); }
  void on_follow() override { gathering_.reset(); }

 private:
  std::shared_ptr<std::vector<AuditEntry>> gathering_;
};

/// Newest first, from below the id `before`. It searches a stretch at a time, so a page may be
/// short and still have a cursor, which is the next `before`.
store::Page<AuditEntry> list_audit(sql::Connection& db, const AuditFilter& filter,
                                   std::int64_t before, std::size_t limit);

}  // namespace rota::api
