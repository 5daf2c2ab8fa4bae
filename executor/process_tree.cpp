#include "executor/process_tree.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <mutex>

#include "executor/file.hpp"

namespace rota::executor {
namespace {

constexpr Duration longest_wait_after_sigkill = 5s;

std::uint64_t ticks_in_second() {
  static const auto ticks = static_cast<std::uint64_t>(::sysconf(_SC_CLK_TCK));
  return ticks;
}

std::string read_proc(pid_t pid, std::string_view name) {
  return File(fmt::format("/proc/{}/{}", pid, name), O_RDONLY).read(4 << 20);
}

std::optional<ProcessTable::Process> read_process(pid_t pid) {
  // The fields follow the program's name, which may itself hold parentheses.
  const std::string stat = read_proc(pid, "stat");
  const std::size_t fields = stat.rfind(')');
  ProcessTable::Process process;
  char state = 0;
  std::array<long long, 4> ticks{};
  long long threads = 0;
  long long pages = 0;
  unsigned long long began = 0;
  if (fields == std::string::npos ||
      std::sscanf(stat.c_str() + fields,
                  ") %c %d %d %d %*s %*s %*s %*s %*s %*s %*s %lld %lld %lld %lld %*s %*s %lld %*s "
                  "%llu %*s %lld",
                  &state, &process.parent, &process.group, &process.session, &ticks[0], &ticks[1],
                  &ticks[2], &ticks[3], &threads, &began, &pages) != 11) {
    return std::nullopt;
  }
  process.began = began;
  process.zombie = state == 'Z' && threads <= 1;
  process.threads = threads;
  process.resident_bytes = pages * ::getpagesize();
  process.cpu_time =
      Duration((ticks[0] + ticks[1] + ticks[2] + ticks[3]) * 1000 / ticks_in_second());
  return process;
}

/// Empty if it has none. In the middle of exec a process shows no environment, and it is absent.
std::optional<std::string> read_mark(pid_t pid) {
  const std::string environment = '\0' + read_proc(pid, "environ");
  if (environment.size() == 1) return std::nullopt;
  const std::string name = fmt::format("{}{}=", '\0', tree_variable);
  const std::size_t at = environment.find(name);
  return at == std::string::npos ? "" : environment.c_str() + at + name.size();
}

using Marks = std::map<std::pair<pid_t, std::uint64_t>, std::string>;

/// `marks` spares reading each environment again.
ProcessTable scan_processes(Marks& marks) {
  constexpr pid_t parent_of_kernel_threads = 2;
  ProcessTable table;
  Marks present;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry("/proc", failure), end; entry != end;
       entry.increment(failure)) {
    const pid_t pid = std::atoi(entry->path().filename().c_str());
    const auto process = pid > 1 ? read_process(pid) : std::nullopt;
    // An executor that one of its own tasks restarted must not end itself.
    if (!process || process->group == ::getpgrp()) continue;
    table.processes.emplace(pid, *process);
    table.by_parent.emplace(process->parent, pid);
    table.by_session.emplace(process->session, pid);
    if (process->parent == parent_of_kernel_threads && process->session == 0) continue;
    const auto known = marks.find({pid, process->began});
    const std::optional<std::string> mark = known != marks.end() ? known->second : read_mark(pid);
    if (mark) present.emplace(std::pair(pid, process->began), *mark);
    if (mark && !mark->empty()) table.by_mark.emplace(*mark, pid);
  }
  marks = std::move(present);
  return table;
}

// A group whose leader is a member gets one signal, which also reaches a child that is being
// forked.
void signal_all(const ProcessTable& table, const std::vector<pid_t>& members, int signal) {
  for (const pid_t pid : members) {
    const pid_t group = table.processes.at(pid).group;
    if (group == pid) {
      ::kill(-pid, signal);
    } else if (!std::ranges::binary_search(members, group) ||
               table.processes.at(group).group != group) {
      ::kill(pid, signal);
    }
  }
}

}  // namespace

std::uint64_t boot_ticks() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec * ticks_in_second() + now.tv_nsec * ticks_in_second() / 1'000'000'000;
}

std::shared_ptr<const ProcessTable> ProcessTable::read(Duration max_age) {
  static std::mutex mutex;
  static Marks marks;
  static std::shared_ptr<const ProcessTable> latest;
  static std::chrono::steady_clock::time_point begun_at;
  const auto asked_at = std::chrono::steady_clock::now();
  const std::lock_guard lock(mutex);
  if (latest && begun_at >= asked_at - max_age) return latest;
  begun_at = std::chrono::steady_clock::now();
  return latest = std::make_shared<const ProcessTable>(scan_processes(marks));
}

std::vector<pid_t> ProcessTree::find_members(const ProcessTable& table) {
  std::vector<pid_t> queue;
  const auto enqueue = [&queue](const auto& index, const auto& key) {
    const auto [first, last] = index.equal_range(key);
    for (auto entry = first; entry != last; ++entry) queue.push_back(entry->second);
  };
  const auto enqueue_if_begun = [&](pid_t pid, std::uint64_t from, std::uint64_t to) {
    const auto found = table.processes.find(pid);
    if (found != table.processes.end() && found->second.began >= from && found->second.began <= to)
      queue.push_back(pid);
  };
  for (const auto& [pid, began] : std::exchange(members_, {})) enqueue_if_begun(pid, began, began);
  for (const TreeRoot& root : roots_) {
    enqueue_if_begun(root.pid, root.not_before, root.not_after);
    enqueue(table.by_mark, root.mark);
  }

  std::set<pid_t> sessions;
  while (!queue.empty()) {
    const pid_t pid = queue.back();
    queue.pop_back();
    const ProcessTable::Process& process = table.processes.at(pid);
    if (!members_.emplace(pid, process.began).second) continue;
    enqueue(table.by_parent, pid);
    // A session is trusted only through a member: an id alone may have been reused.
    const pid_t session = process.session;
    const bool is_own = session == pid || std::ranges::count(roots_, session, &TreeRoot::pid) > 0;
    if (is_own && session != 0 && sessions.insert(session).second)
      enqueue(table.by_session, session);
  }
  for (const auto& [pid, began] : members_) queue.push_back(pid);
  return queue;
}

TreeKiller::TreeKiller(ProcessTree tree, Duration patience)
    : tree_(std::move(tree)), kill_at_(read_clocks().steady + patience) {}

Duration TreeKiller::step() {
  const Tick now = read_clocks().steady;
  const auto table = ProcessTable::read(0ms);
  const std::vector<pid_t> members = tree_.find_members(*table);
  found_.insert(members.begin(), members.end());
  const bool alive =
      std::ranges::any_of(members, [&](pid_t pid) { return !table->processes.at(pid).zombie; });
  if (now >= kill_at_) {
    signal_all(*table, members, SIGKILL);
  } else if (pause_ == Duration::zero()) {  // What starts later may be the task's own cleaning up.
    signal_all(*table, members, SIGTERM);
    signal_all(*table, members, SIGCONT);
  }
  if (!alive || now > kill_at_ + longest_wait_after_sigkill) return Duration::zero();
  pause_ = std::clamp<Duration>(pause_ * 2, 5ms, 200ms);
  return now >= kill_at_ ? 10ms : std::min(pause_, kill_at_ - now);
}

std::int64_t own_memory_of(pid_t pid, const ProcessTable::Process& process) {
  // Between vfork and exec it shows its parent's.
  if (::syscall(SYS_kcmp, pid, process.parent, KCMP_VM, 0, 0) == 0) return 0;
  const File file(fmt::format("/proc/{}/smaps_rollup", pid), O_RDONLY);
  if (!file) return errno == EACCES ? process.resident_bytes : 0;
  const std::string sums = file.read(4096);
  return 1024 * (number_after(sums, "Pss_Anon:").value_or(0) +
                 number_after(sums, "Pss_Shmem:").value_or(0));
}

}  // namespace rota::executor
