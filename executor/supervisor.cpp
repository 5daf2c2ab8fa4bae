#include "executor/supervisor.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstring>

#include "common/text.hpp"
#include "executor/meter.hpp"

namespace rota::executor {
namespace {

constexpr Duration progress_interval = 250ms;
/// How long output is awaited after the process has gone, from a `tee` or the like.
constexpr Duration straggler_time = 250ms;

/// A child process and the pipe that it writes to.
class Child {
 public:
  Child(Execution& run, const Launch& launch) try : run_(run) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot open a pipe");
    output_ = File(ends[0]);
    const File childs_end(ends[1]);
    // Only the pipe's owner can open it again, as /dev/stderr.
    if (launch.account != nullptr &&
        ::fchown(ends[1], launch.account->uid, launch.account->gid) != 0)
      throw_errno("cannot give a pipe to the user " + launch.account->name);
    pid_ = spawn(launch, childs_end.descriptor());
    exit_ = File(static_cast<int>(::syscall(SYS_pidfd_open, pid_, 0)));
  } catch (const std::system_error& error) {
    throw NeverBegan(error.what());
  }

  pid_t pid() const { return pid_; }
  bool exited() const { return exited_; }

  /// Copies output to the log until the deadline, until the process exits, or until `wakeup`.
  void copy_output(Tick deadline, int wakeup = -1) {
    for (const bool had_exited = exited_; exited_ == had_exited;) {
      const Duration left = deadline - read_clocks().steady;
      if (left <= 0ms || !wait(left, wakeup)) return;
    }
  }

  /// Reads what is left in the pipe. A daemon may keep it open for good, so the wait is short.
  void finish_output() {
    const Tick deadline = read_clocks().steady + straggler_time;
    for (Duration left = straggler_time; output_ && left > 0ms;
         left = deadline - read_clocks().steady) {
      wait(left, -1);
    }
  }

  /// Until this, the process keeps its id, so the id of its session is nobody else's.
  int reap(rusage& usage) const {
    int status = 0;
    while (::wait4(pid_, &status, 0, &usage) < 0) {
      if (errno != EINTR) throw_errno("cannot learn how the process ended");
    }
    return status;
  }

 private:
  /// Returns false if `wakeup` is ready.
  bool wait(Duration timeout, int wakeup) {
    // Without a descriptor for the process, for lack of descriptors say, it is asked instead.
    if (!exit_) timeout = std::min<Duration>(timeout, 10ms);
    std::array<pollfd, 3> watched{{{output_.descriptor(), POLLIN, 0},
                                   {exited_ ? -1 : exit_.descriptor(), POLLIN, 0},
                                   {wakeup, POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), static_cast<int>(timeout.count()));
    if (watched[0].revents != 0) read_output();
    if (watched[1].revents != 0) exited_ = true;
    if (!exit_) {
      siginfo_t end{};
      exited_ = ::waitid(P_PID, pid_, &end, WEXITED | WNOHANG | WNOWAIT) != 0 || end.si_pid != 0;
    }
    return watched[2].revents == 0;
  }

  void read_output() {
    std::array<char, 64 << 10> block;
    const ssize_t count = ::read(output_.descriptor(), block.data(), block.size());
    if (count > 0) {
      run_.log->append({block.data(), static_cast<std::size_t>(count)});
    } else if (count == 0 || errno != EINTR) {
      output_ = File();
    }
  }

  Execution& run_;
  pid_t pid_ = 0;
  File output_;
  File exit_;
  bool exited_ = false;
};

/// The last line of the file is a percentage, and perhaps a message: "40 copying".
void read_progress_file(Execution& run, const TaskFiles& files, std::string& last_seen) {
  const std::optional<std::string> written = files.read(progress_file, 2 * max_message_bytes);
  if (!written) return;
  const std::string content = run.log->decode(*written);
  std::string_view line = trim_blanks(content);
  line = trim_blanks(line.substr(line.rfind('\n') + 1));
  int percent = 0;
  if (line == last_seen || std::from_chars(line.begin(), line.end(), percent).ec != std::errc()) {
    return;
  }
  last_seen = line;
  run.log->set_progress(percent,
                        trim_blanks(line.substr(std::min(line.find_first_of(" \t"), line.size()))));
}

/// One line end at the end of the file does not count.
void read_output_file(Execution& run, const TaskFiles& files) {
  constexpr std::int64_t part_bytes = 64 << 10;
  const File file = files.open(output_file);
  if (!file) return;
  std::int64_t size = file.size();
  for (const char* const line_end : {"\n", "\r"}) {
    if (size > 0 && file.read(1, size - 1) == line_end) --size;
  }
  OutputWriter output = run.begin_output(run.start.log_encoding);
  for (std::int64_t at = 0; at < size && !output.is_too_long(); at += part_bytes) {
    const auto wanted = static_cast<std::size_t>(std::min(part_bytes, size - at));
    const std::string part = file.read(wanted, at);
    if (part.size() < wanted)
      throw std::runtime_error("the task's output cannot be read to its end");
    output.append(part);
  }
  run.set_output(output.finish());
}

void end_tree(Child& child, const ProcessTree& tree, Duration kill_timeout) {
  TreeKiller killer(tree, kill_timeout);
  for (Duration pause; (pause = killer.step()) > 0ms;) {
    child.copy_output(read_clocks().steady + pause);
  }
  ::kill(-child.pid(), SIGKILL);  // For those that /proc hides.
  while (!child.exited()) child.copy_output(read_clocks().steady + 1s);
}

}  // namespace

void supervise(Execution& run, const Launch& launch, DataFolder::Entry& entry,
               const TaskFiles& files, TaskCgroup* cgroup, Duration kill_timeout) {
  const Wakeup wakeup;
  const std::stop_token stop = run.stop_token();
  const std::stop_callback on_stop(stop, [&wakeup] { wakeup.signal(); });
  Child child(run, launch);
  entry.started(child.pid());

  Meter meter(entry.root(), run.start.limits, cgroup);
  const Duration interval = std::min(progress_interval, meter.interval());
  std::optional<std::string> excess;
  for (std::string progress; !child.exited() && !stop.stop_requested() && !excess;) {
    child.copy_output(read_clocks().steady + interval, wakeup.descriptor());
    excess = child.exited() ? meter.last_look() : meter.look();
    if (!child.exited()) read_progress_file(run, files, progress);
  }
  if (excess) run.stop(Outcome::failed, *excess);
  if (child.exited()) run.settle();
  // What has passed a limit would only go on eating while it is given time.
  if (stop.stop_requested()) end_tree(child, meter.tree(), excess ? 0ms : kill_timeout);
  if (stop.stop_requested() && cgroup != nullptr) cgroup->kill();
  child.finish_output();
  rusage waited{};
  const int status = child.reap(waited);
  run.set_usage(meter.total(waited));
  read_output_file(run, files);

  if (WIFSIGNALED(status)) {
    const char* const name = ::sigabbrev_np(WTERMSIG(status));
    run.fail_with_log(name != nullptr ? fmt::format("killed by SIG{}", name)
                                      : fmt::format("killed by signal {}", WTERMSIG(status)));
  }
  run.set_exit_code(WEXITSTATUS(status));
  if (WEXITSTATUS(status) != 0) run.fail_with_log(fmt::format("exit code {}", WEXITSTATUS(status)));
}

}  // namespace rota::executor
