#include "scheduler/api/reset_password.hpp"

#include "scheduler/api/access/account_names.hpp"
#include "scheduler/api/access/secrets.hpp"
#include "scheduler/store/accounts.hpp"
#include "scheduler/store/audit.hpp"
#include "scheduler/store/maintenance.hpp"

namespace rota::api {

bool reset_administrator(const store::Options& options, const std::string& name,
                         const std::string& password) {
  check_account_name(name);
  check_password(password);
  const store::User user{name, hash_password(password), Roles::administrator(), wall_now()};
  const store::AuditEntry entry{{"user.reset", "", name}, user.created_at, "host:rota"};
  bool is_new = false;
  store::write_directly(options, [&](store::Connection& db) {
    is_new = !store::find_user(db, name);
    store::save_user(db, user);
    store::append_audit(db, {&entry, 1});
  });
  return is_new;
}

}  // namespace rota::api
