#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "scheduler/api/access/account_names.hpp"
#include "scheduler/runtime/services.hpp"
#include "scheduler/store/accounts.hpp"

namespace rota::api {

/// Who is calling.
struct Identity {
  std::string name;
  bool is_user = false;
  Roles roles;
  /// The digest of the token, or of the user's password hash.
  std::string credential;
  /// The digest of the session's secret, if the call came through one.
  std::string session;
  std::optional<Time> expires_at;

  static Identity of(const store::User& user);
  static Identity of(const store::Token& token);

  /// The name in revisions, runs and the audit log.
  std::string actor() const { return is_user ? name : "token:" + name; }
};

/// A copy of every token and session, so that authentication costs one hash and no query.
/// Every member may be called from any thread.
class Credentials : public Listener {
 public:
  /// Refuses an unfit ServeOptions::admin_token.
  explicit Credentials(Services& services);

  /// Who has this token or session, or null. It is only as good as the copy: see outdated().
  std::shared_ptr<const Identity> find(std::string_view secret) const;
  /// The present Identity::credential of a user, or nothing.
  std::optional<std::string> credential_of(const std::string& user) const;
  /// The tokens in force: those in the database, and the one from ServeOptions::admin_token.
  std::vector<store::Token> tokens(store::Connection& db) const;

  /// Call it once a change to users, tokens or sessions is committed, before answering.
  void invalidate() { ++version_; }
  /// Whether a change is known to be missing from the copy.
  bool outdated() const { return copied_version_ != version_; }
  /// Reads the database if the copy is outdated. It blocks.
  void update();
  /// Other processes change these tables too: the leader while this scheduler follows, and a reset
  /// of a password. This starts a new copy in the background, unless it has done so within `age`.
  void update_if_older_than(Duration age);

  /// Generates the administrator's token if there is none.
  void on_lead(Scheduler& core) override;
  void on_round(Scheduler& /*core*/) override { update_if_older_than(outdated() ? 250ms : 5s); }
  void on_follow() override { invalidate(); }

 private:
  using Identities = std::unordered_map<std::string, std::shared_ptr<const Identity>>;

  struct Copy {
    Identities by_digest;
    std::unordered_map<std::string, std::string> credential_by_user;
  };

  Copy load(store::Connection& db) const;
  void copy();
  void generate_admin_token();

  Services& services_;
  const Time started_at_ = wall_now();
  std::atomic<std::int64_t> version_ = 1;
  std::atomic<std::int64_t> copied_version_ = 0;
  std::atomic<Tick> copied_at_{};
  /// Held while reading the database, so that an older copy never replaces a newer one.
  std::mutex copying_;

  mutable std::mutex mutex_;
  Copy copy_;
  /// The administrator's token while the database does not have it.
  std::shared_ptr<const Identity> unstored_;
};

}  // namespace rota::api
