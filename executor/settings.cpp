#include "executor/settings.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "common/error.hpp"
#include "common/http/message.hpp"
#include "common/protocol.hpp"
#include "common/text.hpp"
#include "executor/spawn.hpp"

namespace rota::executor {
namespace {

void require_option(bool holds, const char* option, const std::string& message) {
  if (!holds) throw Error(Cause::invalid, message, option);
}

std::filesystem::path default_data_folder(const Options& options) {
  const auto variable = [](const char* name) {
    const char* const value = std::getenv(name);
    return std::filesystem::path(value != nullptr ? value : "");
  };
  std::filesystem::path state = variable("XDG_STATE_HOME");
  if (state.empty()) {
    std::filesystem::path home = variable("HOME");
    if (home.empty()) home = own_account().value_or(Account()).home;
    require_option(!home.empty(), "data", "is required, since this user has no home folder");
    state = home / ".local/state";
  }
  return state / "rota-executor" /
         (http::url_encode(options.group) + '+' + http::url_encode(options.id));
}

void check_permissions(const Options& options) {
  for (const std::string& user : options.users) {
    const auto account = find_account(user);
    require_option(account.has_value(), "allow-user", "this host has no user " + user);
    require_option(::geteuid() == 0 || account->uid == ::geteuid(), "allow-user",
                   "only an executor that runs as root can run jobs as " + user);
  }
  require_option(options.task_ca_file.empty() || ::access(options.task_ca_file.c_str(), R_OK) == 0,
                 "task-ca-file", "cannot read " + options.task_ca_file);
}

/// Empty stands for this process's own, with all its variables and its folder.
std::string choose_default_user(const Options& options) {
  const std::string& given = options.default_user;
  if (given.empty()) return offers_own_user(options) ? "" : options.users.front();
  const auto account = find_account(given);
  require_option(account.has_value(), "default-user", "this host has no user " + given);
  if (account->uid == ::geteuid() && offers_own_user(options)) return "";
  require_option(std::ranges::count(options.users, given) > 0, "default-user",
                 "must be allowed too; add --allow-user " + given);
  return given;
}

}  // namespace

// Tasks inherit the limit, and some programs misbehave with a high one, so it rises no further
// than the slots need.
void reserve_descriptors(int slots) {
  const rlim_t needed = 256 + 6 * static_cast<rlim_t>(slots);
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= needed) return;
  if (limit.rlim_max < needed) {
    throw std::runtime_error(
        fmt::format("{} slots need {} open files, and the limit is {}; lower --slots or raise it",
                    slots, needed, limit.rlim_max));
  }
  limit.rlim_cur = needed;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

bool offers_own_user(const Options& options) {
  return ::geteuid() != 0 || options.users.empty() || std::ranges::count(options.users, "root") > 0;
}

Options complete(Options options) {
  options.token = std::string(trim_blanks(options.token));
  require_option(!options.schedulers.empty(), "scheduler", "at least one URL is required");
  require_option(!options.group.empty(), "group", "is required");
  require_option(!options.token.empty(), "token", "is required");
  require_option(options.token.find_first_of("\r\n") == std::string::npos, "token",
                 "must be one line");
  require_option(options.weight >= 1 && options.weight <= max_weight, "weight",
                 fmt::format("must be from 1 to {}", max_weight));
  const std::string slot_range = fmt::format("must be from 1 to {}", max_slots);
  require_option(options.slots >= 1 && options.slots <= max_slots, "slots", slot_range);
  require_option(options.handler_slots >= 1 && options.handler_slots <= max_slots, "handler_slots",
                 slot_range);
  require_option(std::ranges::count(options.labels, "id", &Pairs::value_type::first) == 0, "label",
                 "the label id is always the executor's id; use --id");
  check_permissions(options);
  options.default_user = choose_default_user(options);

  if (options.id.empty()) options.id = host_name();
  try {
    check_executor_id(options.id);
  } catch (const Error& error) {
    throw error.within("id");
  }
  if (options.data.empty()) options.data = default_data_folder(options);
  return options;
}

}  // namespace rota::executor
