#include "executor/spawn.hpp"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "executor/file.hpp"

namespace rota::executor {
namespace {

template <class Lookup>
std::optional<Account> look_up_account(Lookup lookup) {
  std::vector<char> buffer(64 << 10);
  passwd entry{};
  passwd* found = nullptr;
  lookup(&entry, buffer.data(), buffer.size(), &found);
  if (found == nullptr) return {};
  Account account{entry.pw_name, entry.pw_dir, entry.pw_uid, entry.pw_gid};
  int count = 0;
  while (::getgrouplist(entry.pw_name, entry.pw_gid, account.groups.data(), &count) < 0) {
    account.groups.resize(static_cast<std::size_t>(count));
  }
  account.groups.resize(static_cast<std::size_t>(count));
  return account;
}

// From here to exec the child shares the parent's memory: no allocation, no locks, and system
// calls instead of the C library's setuid family, which would act on the parent's threads.

[[noreturn]] void give_up_in_child(const char* what, const char* subject) {
  const char* const cause = ::strerrordesc_np(errno);
  std::array<iovec, 5> line{};
  std::size_t count = 0;
  for (const char* part : {what, subject, ": ", cause, "\n"}) {
    line[count++] = {const_cast<char*>(part), std::strlen(part)};
  }
  std::ignore = ::writev(STDERR_FILENO, line.data(), line.size());
  ::_exit(126);
}

void reset_signals_in_child() {
  constexpr std::array<unsigned long, 4> default_action{};
  for (int number = 1; number < NSIG; ++number) {
    ::syscall(SYS_rt_sigaction, number, default_action.data(), nullptr, NSIG / 8);
  }
  sigset_t none;
  ::sigemptyset(&none);
  ::syscall(SYS_rt_sigprocmask, SIG_SETMASK, &none, nullptr, NSIG / 8);
}

void close_others_in_child() {
  if (::syscall(SYS_close_range, 3U, ~0U, 0U) == 0) return;
  const long limit = std::min(::sysconf(_SC_OPEN_MAX), 65536L);  // Linux before 5.9.
  for (long descriptor = 3; descriptor < limit; ++descriptor) ::syscall(SYS_close, descriptor);
}

[[noreturn]] void become_task(const Launch& launch, int output, char* const* arguments,
                              char* const* environment) {
  ::setsid();
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    ::syscall(SYS_dup3, output, stream, 0);
    ::syscall(SYS_fcntl, stream, F_SETFD, 0);
  }
  if (launch.cgroup >= 0 && ::syscall(SYS_write, launch.cgroup, "0", 1) != 1) {
    give_up_in_child("cannot enter the cgroup of ", arguments[0]);
  }
  ::syscall(SYS_close, STDIN_FILENO);
  ::syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDONLY);
  close_others_in_child();
  if (const Account* account = launch.account) {
    if (::syscall(SYS_setgroups, account->groups.size(), account->groups.data()) != 0 ||
        ::syscall(SYS_setgid, account->gid) != 0 || ::syscall(SYS_setuid, account->uid) != 0) {
      give_up_in_child("cannot become the user ", account->name.c_str());
    }
    if (::chdir(account->home.c_str()) != 0) std::ignore = ::chdir("/");
  }
  if (!launch.workdir.empty() && ::chdir(launch.workdir.c_str()) != 0) {
    give_up_in_child("cannot enter the workdir ", launch.workdir.c_str());
  }
  reset_signals_in_child();
  ::execve(arguments[0], arguments, environment);
  give_up_in_child("cannot run ", arguments[0]);
}

// Not inlined, so that the child cannot disturb the caller's variables.
[[gnu::noinline]] pid_t fork_task(const Launch& launch, int output, char* const* arguments,
                                  char* const* environment) {
  const pid_t pid = ::vfork();
  if (pid == 0) become_task(launch, output, arguments, environment);
  return pid;
}

}  // namespace

std::optional<Account> find_account(const std::string& name) {
  return look_up_account([&name](auto... rest) { ::getpwnam_r(name.c_str(), rest...); });
}

std::optional<Account> own_account() {
  return look_up_account([](auto... rest) { ::getpwuid_r(::geteuid(), rest...); });
}

pid_t spawn(const Launch& launch, int output) {
  std::vector<const char*> arguments;
  arguments.reserve(launch.arguments.size() + 1);
  for (const std::string& argument : launch.arguments) arguments.push_back(argument.c_str());
  arguments.push_back(nullptr);
  std::vector<const char*> environment = launch.environment;
  environment.push_back(nullptr);

  // No handler of ours may run in the child.
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t pid = fork_task(launch, output, const_cast<char* const*>(arguments.data()),
                              const_cast<char* const*>(environment.data()));
  const int cause = errno;
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = cause;
  if (pid < 0) throw_errno("cannot start a process");
  // When the host runs out of memory, the kernel should end a task rather than the executor.
  File("/proc/" + std::to_string(pid) + "/oom_score_adj", O_WRONLY).write("500");
  return pid;
}

}  // namespace rota::executor
