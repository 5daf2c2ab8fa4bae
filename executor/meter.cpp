#include "executor/meter.hpp"

#include <fmt/core.h>

namespace rota::executor {
namespace {

constexpr Duration look_interval_with_limits = 50ms;
constexpr Duration look_interval_for_usage = 1s;

Duration duration_of(const timeval& time) {
  return std::chrono::round<Duration>(std::chrono::seconds(time.tv_sec) +
                                      std::chrono::microseconds(time.tv_usec));
}

}  // namespace

Meter::Meter(const TreeRoot& root, const Limits& limits, TaskCgroup* cgroup)
    : tree_({root}),
      limits_(limits),
      cgroup_(cgroup),
      next_look_(read_clocks().steady + interval()) {}

Duration Meter::interval() const {
  return limits_ == Limits() ? look_interval_for_usage : look_interval_with_limits;
}

std::optional<std::string> Meter::look() {
  const Tick now = read_clocks().steady;
  if (now < next_look_) return std::nullopt;
  next_look_ = now + interval();
  if (cgroup_ == nullptr) return look_at_processes();
  note(cgroup_->usage());
  if (auto excess = last_look()) return excess;
  // What it had before a lapse is no longer counted against it there.
  return cgroup_->keep_up() ? std::nullopt : look_at_processes();
}

std::optional<std::string> Meter::last_look() const {
  if (cgroup_ != nullptr && cgroup_->ran_out_of_memory()) return too_much_memory();
  if (cgroup_ != nullptr && cgroup_->ran_out_of_processes()) return too_many_processes();
  return std::nullopt;
}

std::optional<std::string> Meter::look_at_processes() {
  const auto table = ProcessTable::read(interval());
  const std::vector<pid_t> members = tree_.find_members(*table);
  Usage present;
  std::int64_t threads = 0;
  for (const pid_t pid : members) {
    const ProcessTable::Process& process = table->processes.at(pid);
    present.cpu_time += process.cpu_time;
    present.peak_memory += process.resident_bytes;
    threads += process.threads;
  }
  // The quick figures count files, and shared pages once for each process.
  const std::int64_t worth_knowing = std::min(seen_.peak_memory + seen_.peak_memory / 16,
                                              limits_.memory != 0 ? limits_.memory : INT64_MAX);
  bool is_exact = false;
  // Shares shift while they are added up, as processes end, so the lesser of two sums counts.
  for (int round = 0; round < 2 && present.peak_memory > worth_knowing; ++round) {
    std::int64_t sum = 0;
    for (const pid_t pid : members) sum += own_memory_of(pid, table->processes.at(pid));
    present.peak_memory = std::min(present.peak_memory, sum);
    is_exact = true;
  }
  if (!is_exact) present.peak_memory = 0;
  note(present);
  if (limits_.memory != 0 && present.peak_memory > limits_.memory) return too_much_memory();
  if (limits_.processes != 0 && threads > limits_.processes) return too_many_processes();
  return std::nullopt;
}

void Meter::note(const Usage& present) {
  seen_ = {std::max(seen_.cpu_time, present.cpu_time),
           std::max(seen_.peak_memory, present.peak_memory)};
}

Usage Meter::total(const rusage& waited) const {
  Usage total{duration_of(waited.ru_utime) + duration_of(waited.ru_stime), waited.ru_maxrss * 1024};
  // Linux starts a new process's peak at that of the process that made it.
  rusage own{};
  ::getrusage(RUSAGE_SELF, &own);
  if (waited.ru_maxrss <= own.ru_maxrss && seen_.peak_memory > 0) total.peak_memory = 0;
  if (cgroup_ != nullptr) total.cpu_time = std::max(total.cpu_time, cgroup_->usage().cpu_time);
  return {std::max(total.cpu_time, seen_.cpu_time), std::max(total.peak_memory, seen_.peak_memory)};
}

std::string Meter::too_much_memory() const {
  return fmt::format("exceeded its memory limit of {}", format_size(limits_.memory));
}

std::string Meter::too_many_processes() const {
  return fmt::format("exceeded its limit of {} processes", limits_.processes);
}

}  // namespace rota::executor
