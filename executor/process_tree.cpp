#include "executor/process_tree.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <filesystem>

#include "executor/file.hpp"

namespace rota::executor {
namespace {

constexpr Duration longest_wait_after_sigkill = 5s;

std::string read_proc(pid_t pid, std::string_view name) {
  return File(fmt::format("/proc/{}/{}", pid, name), O_RDONLY).read(4 << 20);
}

}  // namespace

std::uint64_t boot_ticks() {
  static const auto per_second = static_cast<std::uint64_t>(::sysconf(_SC_CLK_TCK));
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec * per_second + now.tv_nsec * per_second / 1'000'000'000;
}

TreeKiller::TreeKiller(std::vector<TreeRoot> roots, Duration patience)
    : roots_(std::move(roots)), kill_at_(read_clocks().steady + patience) {}

TreeKiller::Table TreeKiller::read_table() {
  Table table;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry("/proc", failure), end; entry != end;
       entry.increment(failure)) {
    const pid_t pid = std::atoi(entry->path().filename().c_str());
    if (pid <= 1) continue;
    // The fields follow the program's name, which may itself hold parentheses.
    const std::string stat = read_proc(pid, "stat");
    const std::size_t fields = stat.rfind(')');
    Process process;
    char state = 0;
    long threads = 0;
    unsigned long long began = 0;
    if (fields == std::string::npos ||
        std::sscanf(
            stat.c_str() + fields,
            ") %c %d %d %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %ld %*s %llu",
            &state, &process.parent, &process.group, &process.session, &threads, &began) != 6) {
      continue;
    }
    process.began = began;
    process.zombie = state == 'Z' && threads <= 1;
    // An executor that one of its own tasks restarted must not end itself.
    if (process.group != ::getpgrp()) table.emplace(pid, process);
  }
  return table;
}

bool TreeKiller::is_ours(pid_t pid, const Process& process) {
  if (members_.contains({pid, process.began})) return true;
  if (unmarked_.contains({pid, process.began})) return false;
  std::string environment;
  for (const TreeRoot& root : roots_) {
    if (process.began < root.not_before) continue;
    if (pid == root.pid && process.began <= root.not_after) return true;
    if (environment.empty()) environment = '\0' + read_proc(pid, "environ");
    const std::string entry = fmt::format("{0}{1}={2}{0}", '\0', tree_variable, root.mark);
    if (environment.find(entry) != std::string::npos) return true;
  }
  // In the middle of exec, a process shows no environment. That one gets another look.
  if (environment.size() != 1) unmarked_.insert({pid, process.began});
  return false;
}

std::vector<pid_t> TreeKiller::find_members(const Table& table) {
  std::vector<pid_t> queue;
  std::multimap<pid_t, pid_t> by_parent;
  std::multimap<pid_t, pid_t> by_session;
  for (const auto& [pid, process] : table) {
    by_parent.emplace(process.parent, pid);
    by_session.emplace(process.session, pid);
    if (is_ours(pid, process)) queue.push_back(pid);
  }
  const auto enqueue = [&queue](std::multimap<pid_t, pid_t>& index, pid_t key) {
    const auto [first, last] = index.equal_range(key);
    for (auto entry = first; entry != last; ++entry) queue.push_back(entry->second);
    index.erase(first, last);
  };
  std::set<pid_t> found;
  while (!queue.empty()) {
    const pid_t pid = queue.back();
    queue.pop_back();
    if (!found.insert(pid).second) continue;
    enqueue(by_parent, pid);
    // A session is trusted only through a member: an id alone may have been reused.
    const pid_t session = table.at(pid).session;
    if (session == pid || std::ranges::count(roots_, session, &TreeRoot::pid) > 0) {
      if (session != 0) enqueue(by_session, session);
    }
  }
  return {found.begin(), found.end()};
}

// A group whose leader is a member gets one signal, which also reaches a child that is being
// forked.
void TreeKiller::signal_all(const Table& table, const std::vector<pid_t>& members, int signal) {
  for (const pid_t pid : members) {
    const pid_t group = table.at(pid).group;
    if (group == pid) {
      ::kill(-pid, signal);
    } else if (!std::ranges::binary_search(members, group) || table.at(group).group != group) {
      ::kill(pid, signal);
    }
  }
}

Duration TreeKiller::step() {
  const Tick now = read_clocks().steady;
  const Table table = read_table();
  const std::vector<pid_t> members = find_members(table);
  bool alive = false;
  for (const pid_t pid : members) {
    members_.insert({pid, table.at(pid).began});
    alive = alive || !table.at(pid).zombie;
  }
  if (now >= kill_at_) {
    signal_all(table, members, SIGKILL);
  } else if (pause_ == Duration::zero()) {  // What starts later may be the task's own cleaning up.
    signal_all(table, members, SIGTERM);
    signal_all(table, members, SIGCONT);
  }
  if (!alive || now > kill_at_ + longest_wait_after_sigkill) return Duration::zero();
  pause_ = std::clamp<Duration>(pause_ * 2, 5ms, 200ms);
  return now >= kill_at_ ? 10ms : std::min(pause_, kill_at_ - now);
}

}  // namespace rota::executor
