#pragma once

// The audit log.

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "scheduler/store/queries.hpp"

namespace rota::store {

/// What a caller did.
struct AuditAction {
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
  AuditAction action;
  Time at;
  std::string actor;
  std::string address;
  /// Set by the database.
  std::int64_t id = 0;
};

struct AuditFilter {
  Groups groups;
  std::optional<std::string> actor;
  std::optional<std::string> action;
  std::optional<JobId> job;
};

/// Also removes triggers and sign-ins once a million entries have followed them.
void append_audit(Connection& db, std::span<const AuditEntry> entries);

/// Newest first, from below the id `before`. It searches a stretch at a time, so a page may be
/// short and still have a cursor, which is the next `before`.
Page<AuditEntry> list_audit(Connection& db, const AuditFilter& filter, std::int64_t before,
                            std::size_t limit);

}  // namespace rota::store
