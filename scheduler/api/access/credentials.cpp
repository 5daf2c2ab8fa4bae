#include "scheduler/api/access/credentials.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "common/log.hpp"
#include "scheduler/api/access/secrets.hpp"

namespace rota::api {
namespace {

store::Token admin_token_for(std::string_view secret, Time now) {
  return {std::string(admin_token_name), digest(secret), Roles::administrator(), now, "rota"};
}

/// Creates the file anew, so that it never has another mode or owner.
void write_private_file(const std::filesystem::path& path, const std::string& text) {
  std::filesystem::create_directories(path.parent_path());
  std::filesystem::remove(path);
  const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  const bool written = file >= 0 && ::write(file, text.data(), text.size()) == std::ssize(text) &&
                       ::fsync(file) == 0;
  const int failure = errno;
  if (file >= 0) ::close(file);
  if (!written) throw std::system_error(failure, std::generic_category(), path.string());
}

/// Busy workers or an absent database only put a background copy off until the next try.
void keeping_old_copy(const std::function<void()>& attempt) {
  try {
    attempt();
  } catch (const Error& error) {
    log::debug("credentials were not read again: {}", error.what());
  }
}

}  // namespace

Identity Identity::of(const store::User& user) {
  return {user.name, true, user.roles, digest(user.password_hash)};
}

Identity Identity::of(const store::Token& token) {
  return {token.name, false, token.roles, token.hash, {}, token.expires_at};
}

Credentials::Credentials(Services& services) : services_(services) {
  const std::string& given = services.options.admin_token;
  if (!given.empty()) {
    check_chosen_token(given, "ROTA_ADMIN_TOKEN");
    unstored_ = std::make_shared<Identity>(Identity::of(admin_token_for(given, started_at_)));
  }
  services.engine.add_listener(*this);
}

std::shared_ptr<const Identity> Credentials::find(std::string_view secret) const {
  const std::string key = digest(secret);
  const std::lock_guard lock(mutex_);
  if (unstored_ && unstored_->credential == key) return unstored_;
  const auto found = copy_.by_digest.find(key);
  if (found == copy_.by_digest.end()) return nullptr;
  const auto& expires_at = found->second->expires_at;
  return expires_at && *expires_at <= wall_now() ? nullptr : found->second;
}

std::optional<std::string> Credentials::credential_of(const std::string& user) const {
  const std::lock_guard lock(mutex_);
  const auto found = copy_.credential_by_user.find(user);
  if (found == copy_.credential_by_user.end()) return std::nullopt;
  return found->second;
}

void Credentials::update() {
  const std::lock_guard lock(copying_);
  if (outdated()) copy();
}

void Credentials::update_if_older_than(Duration age) {
  const Tick now = read_clocks().steady;
  Tick last = copied_at_;
  if (now - last < age || !copied_at_.compare_exchange_strong(last, now)) return;
  const auto try_copy = [this] {
    const std::unique_lock lock(copying_, std::try_to_lock);
    if (lock) copy();
  };
  keeping_old_copy([&] { services_.workers.post([=] { keeping_old_copy(try_copy); }); });
}

void Credentials::copy() {
  const std::int64_t version = version_;
  Copy fresh;
  services_.store.read([&](store::Connection& db) { fresh = load(db); });
  const std::lock_guard lock(mutex_);
  std::swap(copy_, fresh);
  copied_version_ = version;
}

std::vector<store::Token> Credentials::tokens(store::Connection& db) const {
  std::vector<store::Token> tokens = store::load_tokens(db);
  if (const std::string& given = services_.options.admin_token; !given.empty()) {
    std::erase_if(tokens, [](const store::Token& token) { return token.name == admin_token_name; });
    tokens.push_back(admin_token_for(given, started_at_));
  }
  return tokens;
}

Credentials::Copy Credentials::load(store::Connection& db) const {
  Copy loaded;
  Identities& identities = loaded.by_digest;
  for (const store::Token& token : tokens(db)) {
    identities.emplace(token.hash, std::make_shared<Identity>(Identity::of(token)));
  }
  Identities owners = identities;
  for (const store::User& user : store::load_users(db)) {
    const auto identity = std::make_shared<Identity>(Identity::of(user));
    owners.emplace(identity->credential, identity);
    loaded.credential_by_user.emplace(user.name, identity->credential);
  }
  for (const store::Session& session : store::load_sessions(db)) {
    const auto owner = owners.find(session.credential);
    if (owner == owners.end()) continue;
    auto identity = std::make_shared<Identity>(*owner->second);
    identity->session = session.hash;
    identity->expires_at = session.expires_at;
    identities.emplace(session.hash, std::move(identity));
  }
  return loaded;
}

void Credentials::on_lead(Scheduler& /*core*/) {
  invalidate();
  if (!services_.options.admin_token.empty()) return;
  try {
    generate_admin_token();
  } catch (const std::exception& failure) {
    log::error("cannot generate the administrator's token: {}", failure.what());
  }
}

// Only a leader does it, so that schedulers that start together agree on one token. It blocks the
// core for one query, which puts the file in place before the first call is served.
void Credentials::generate_admin_token() {
  std::vector<store::Token> tokens;
  services_.store.read([&](store::Connection& db) { tokens = store::load_tokens(db); });
  const auto is_admin = [](const store::Token& token) { return token.name == admin_token_name; };
  if (std::any_of(tokens.begin(), tokens.end(), is_admin)) return;

  const std::string secret = new_api_token();
  const store::Token token = admin_token_for(secret, wall_now());
  const auto path = std::filesystem::absolute(services_.options.store.data / "admin-token");
  write_private_file(path, secret + "\n");
  log::info("the administrator's token is in {}", path.string());

  const auto set_unstored = [this](std::shared_ptr<const Identity> identity) {
    invalidate();
    const std::lock_guard lock(mutex_);
    unstored_ = std::move(identity);
  };
  set_unstored(std::make_shared<Identity>(Identity::of(token)));
  services_.engine.submit(
      [=](Turn& turn) {
        turn.write([token](store::Connection& db) { store::add_token(db, token); });
        return [=] { set_unstored(nullptr); };
      },
      [=](const Error& error) {
        set_unstored(nullptr);
        log::error("the administrator's token was not stored, so restart: {}", error.what());
      });
}

}  // namespace rota::api
