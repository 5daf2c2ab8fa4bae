#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace rota::executor {

struct Account {
  std::string name;
  std::string home;
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
};

std::optional<Account> find_account(const std::string& name);
/// A container may run under a user id that has no account.
std::optional<Account> own_account();

struct Launch {
  /// The first is the program's path.
  std::vector<std::string> arguments;
  /// `NAME=value`. The strings belong to the caller.
  std::vector<const char*> environment;
  /// Empty means this process's.
  std::string workdir;
  /// Null means this process's user.
  const Account* account = nullptr;
  /// See TaskCgroup::entrance(). Negative means this process's cgroup.
  int cgroup = -1;
};

/// Starts a process in a new session, with default signals, no input, and `output` as its only
/// other descriptor, on 1 and 2. If the child cannot get as far as the program, it says why there
/// and exits with 126. Throws if there can be no child at all.
pid_t spawn(const Launch& launch, int output);

}  // namespace rota::executor
