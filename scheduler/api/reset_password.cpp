#include "scheduler/api/reset_password.hpp"

#include "scheduler/api/access/accounts.hpp"
#include "scheduler/api/access/audit.hpp"
#include "scheduler/api/access/secrets.hpp"
#include "scheduler/store/maintenance.hpp"

namespace rota::api {

bool reset_administrator(const store::Options& options, const std::string& name,
                         const std::string& password) {
  check_account_name(name);
  check_password(password);
  const User user{name, hash_password(password), Roles::administrator(), wall_now()};
  const AuditEntry entry{{"user.reset", "", name}, user.created_at, "host:rota"};
  bool is_new = false;
  store::write_directly(options, [&](sql::Connection& db) {
    is_new = !find_user(db, name);
    save_user(db, user);
    append_audit(db, {&entry, 1});
  });
  return is_new;
}

}  // namespace rota::api
