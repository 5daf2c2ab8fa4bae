#include "scheduler/api/access/audit.hpp"

#include <utility>

namespace rota::api {

void AuditWriter::add(Turn& turn, std::vector<store::AuditEntry> entries) {
  if (entries.empty()) return;
  if (!gathering_) {
    gathering_ = std::make_shared<std::vector<store::AuditEntry>>();
    turn.write(
        [gathered = gathering_](store::Connection& db) { store::append_audit(db, *gathered); });
  }
  for (store::AuditEntry& entry : entries) gathering_->push_back(std::move(entry));
}

}  // namespace rota::api
