#include "executor/cgroup.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/log.hpp"
#include "common/text.hpp"

namespace rota::executor {
namespace {

/// A cgroup that hands controllers down may have no process of its own.
constexpr std::string_view agent_cgroup = "agent";
constexpr std::string_view task_cgroup_prefix = "task-";
constexpr std::int64_t cpu_period_microseconds = 100'000;

bool is_delegated(const std::filesystem::path& folder) {
  for (const char* attribute : {"user.delegate", "trusted.delegate"}) {
    char value = 0;
    if (::getxattr(folder.c_str(), attribute, &value, 1) == 1 && value == '1') return true;
  }
  return false;
}

bool write_setting(const std::filesystem::path& file, std::string_view value) {
  return File(file, O_WRONLY).write(value);
}

}  // namespace

std::filesystem::path claim_cgroup() {
  const std::string memberships = File("/proc/self/cgroup", O_RDONLY).read(4096);
  if (!memberships.starts_with("0::/")) return {};
  std::filesystem::path folder = "/sys/fs/cgroup" + std::string(trim_blanks(memberships.substr(3)));
  if (folder.filename() == agent_cgroup) folder = folder.parent_path();
  // Started by hand under a user's session manager, say, it shares the cgroup with strangers.
  if (!is_delegated(folder) || std::getenv("INVOCATION_ID") == nullptr) return {};

  const std::filesystem::path own = folder / agent_cgroup;
  ::mkdir(own.c_str(), 0755);
  const std::string members = File(folder / "cgroup.procs", O_RDONLY).read(1 << 20);
  for (const std::string_view pid : split_at(members, '\n'))
    write_setting(own / "cgroup.procs", pid);
  if (!write_setting(folder / "cgroup.subtree_control", "+memory +cpu +pids")) {
    log::warning("cannot use the cgroup {}, so limits are watched instead: {}", folder.string(),
                 std::generic_category().message(errno));
    return {};
  }
  // Only those that are empty can be removed.
  std::error_code failure;
  for (const auto& entry : std::filesystem::directory_iterator(folder, failure)) {
    if (entry.path().filename().string().starts_with(task_cgroup_prefix))
      ::rmdir(entry.path().c_str());
  }
  return folder;
}

TaskCgroup::TaskCgroup(const std::filesystem::path& parent, const std::string& name,
                       const Limits& limits)
    : folder_(parent / (std::string(task_cgroup_prefix) + name)), limits_(limits) {
  if (::mkdir(folder_.c_str(), 0755) == 0 && apply())
    entrance_ = File(folder_ / "cgroup.procs", O_WRONLY);
  if (!entrance_) {
    const int cause = errno;
    ::rmdir(folder_.c_str());
    errno = cause;
    throw_errno("cannot set up the cgroup " + folder_.string());
  }
  witness_ = File(folder_ / "memory.max", O_RDONLY);
}

TaskCgroup::~TaskCgroup() { ::rmdir(folder_.c_str()); }

std::string TaskCgroup::read(const char* file) const {
  return '\n' + File(folder_ / file, O_RDONLY).read(4096);
}

bool TaskCgroup::write(const char* file, const std::string& value) const {
  return write_setting(folder_ / file, value);
}

bool TaskCgroup::apply() const {
  if (limits_.memory != 0) write("memory.swap.max", "0");  // A kernel may have no swap at all.
  const std::int64_t quota = limits_.millicpus * cpu_period_microseconds / 1000;
  return (limits_.memory == 0 || (write("memory.max", std::to_string(limits_.memory)) &&
                                  write("memory.oom.group", "1"))) &&
         (limits_.processes == 0 || write("pids.max", std::to_string(limits_.processes))) &&
         (quota == 0 || write("cpu.max", fmt::format("{} {}", quota, cpu_period_microseconds)));
}

bool TaskCgroup::keep_up() {
  if (!witness_.read(1).empty()) return !has_lapsed_;
  has_lapsed_ = true;
  if (apply()) witness_ = File(folder_ / "memory.max", O_RDONLY);
  return false;
}

bool TaskCgroup::ran_out_of_memory() const {
  // A kill alone may have come from the host's own shortage.
  const std::string events = read("memory.events");
  return number_after(events, "\noom ") > 0 && number_after(events, "\noom_kill ") > 0;
}

bool TaskCgroup::ran_out_of_processes() const {
  return limits_.processes != 0 && number_after(read("pids.events"), "\nmax ") > 0;
}

Usage TaskCgroup::usage() const {
  // memory.peak would count the files that the task has read.
  const std::string memory = read("memory.stat");
  return {
      Duration(number_after(read("cpu.stat"), "\nusage_usec ").value_or(0) / 1000),
      number_after(memory, "\nanon ").value_or(0) + number_after(memory, "\nshmem ").value_or(0)};
}

void TaskCgroup::kill() const { write("cgroup.kill", "1"); }

}  // namespace rota::executor
