#include "scheduler/api/metrics.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <iterator>
#include <span>

#include "common/names.hpp"

namespace rota::api {
namespace {

/// Prometheus' text format.
class Exposition {
 public:
  Exposition& family(std::string_view name, std::string_view type, std::string_view help) {
    name_ = name;
    fmt::format_to(std::back_inserter(text_), "# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
    return *this;
  }

  /// `rest` is a suffix of the name, or labels, or both.
  template <class Number>
  Exposition& sample(Number value, std::string_view rest = {}) {
    fmt::format_to(std::back_inserter(text_), "{}{} {}\n", name_, rest, value);
    return *this;
  }

  Exposition& sample(std::string_view label, std::string_view text, std::int64_t value) {
    return sample(value, fmt::format("{{{}=\"{}\"}}", label, text));
  }

  /// `counts` has one more than `bounds`, and is not cumulative.
  void histogram(std::span<const double> bounds, std::span<const std::int64_t> counts, double sum) {
    std::int64_t total = 0;
    for (std::size_t i = 0; i < counts.size(); ++i) {
      total += counts[i];
      const std::string bound = i < bounds.size() ? fmt::to_string(bounds[i]) : "+Inf";
      sample(total, fmt::format("_bucket{{le=\"{}\"}}", bound));
    }
    sample(sum, "_sum").sample(total, "_count");
  }

  http::Response response() {
    return {200, {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}}, std::move(text_)};
  }

 private:
  std::string_view name_;
  std::string text_;
};

double in_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

void expose_process(Exposition& out) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto seconds = [](timeval time) {
    return double(time.tv_sec) + double(time.tv_usec) / 1e6;
  };
  out.family("process_cpu_seconds_total", "counter", "CPU time used.")
      .sample(seconds(usage.ru_utime) + seconds(usage.ru_stime));

  std::int64_t total_pages = 0;
  std::int64_t resident_pages = 0;
  if (std::ifstream("/proc/self/statm") >> total_pages >> resident_pages) {
    out.family("process_resident_memory_bytes", "gauge", "Resident memory.")
        .sample(resident_pages * sysconf(_SC_PAGESIZE));
  }
}

Exposition expose_engine(const EngineStatus& status) {
  Exposition out;
  out.family("rota_build_info", "gauge", "The version.").sample("version", ROTA_VERSION, 1);
  out.family("rota_leader", "gauge", "1 if this scheduler leads.").sample(int{status.leading});
  out.family("rota_storage_failing", "gauge", "1 while commits fail or the disk is full.")
      .sample(int{!status.storage_failure.empty()});
  out.family("rota_commit_duration_seconds", "histogram", "The time that a commit takes.")
      .histogram(EngineStatus::commit_bounds_seconds, status.commits, status.commit_seconds);
  expose_process(out);
  return out;
}

void expose_core(Exposition& out, const Metrics& metrics, std::int64_t epoch) {
  out.family("rota_epoch", "gauge", "Rises whenever the leader's counters start from zero.")
      .sample(epoch);
  out.family("rota_runs_total", "counter", "Runs that have finished, by outcome.");
  for (const RunState state : finished_states) {
    out.sample("outcome", name_of(state), metrics.finished[state]);
  }
  out.family("rota_skips_total", "counter", "Due times that were skipped, by reason.");
  for (std::size_t i = 1; i < metrics.skipped.size(); ++i) {
    out.sample("reason", names_of(Reason{})[i], metrics.skipped[i]);
  }
  std::vector<double> bounds;
  bounds.reserve(Metrics::lateness_bounds_ms.size());
  for (const auto bound : Metrics::lateness_bounds_ms)
    bounds.push_back(in_seconds(Duration(bound)));
  out.family("rota_lateness_seconds", "histogram", "From a due time to the hand-over of its run.")
      .histogram(bounds, metrics.lateness, in_seconds(metrics.lateness_sum));

  out.family("rota_jobs", "gauge", "Jobs, paused ones included.").sample(metrics.jobs);
  out.family("rota_runs_pending", "gauge", "Runs that wait to start.").sample(metrics.pending);
  out.family("rota_runs_running", "gauge", "Runs that are going.").sample(metrics.running);
  out.family("rota_backlog_fires", "gauge", "Requested fires that have not started, due or not.")
      .sample(metrics.backlog);
  out.family("rota_backlog_bytes", "gauge", "What they count toward max_waiting_bytes.")
      .sample(metrics.backlog_bytes);
  out.family("rota_backlog_age_seconds", "gauge",
             "How long the oldest has been due, leaving out paused jobs.")
      .sample(in_seconds(metrics.backlog_age));
  out.family("rota_pool_slots_used", "gauge", "Slots that are held, in all pools.")
      .sample(metrics.pool_slots_used);
  out.family("rota_pool_waiters", "gauge", "Runs in the lines of pools.")
      .sample(metrics.pool_waiters);
  out.family("rota_executors", "gauge", "Known executors, by state.");
  for (std::size_t i = 0; i < metrics.executors.size(); ++i) {
    out.sample("state", names_of(ExecutorState{})[i], metrics.executors[i]);
  }
}

}  // namespace

void send_metrics(Services& services, const http::Responder& responder) {
  const auto send = [&services, responder](const std::optional<Metrics>& metrics,
                                           std::int64_t epoch) {
    services.loop.post([&services, responder, metrics, epoch] {
      Exposition out = expose_engine(services.engine.status());
      if (metrics) expose_core(out, *metrics, epoch);
      responder->send(out.response());
    });
  };
  services.engine.visit([send](Scheduler& core) { send(core.metrics(), core.epoch()); },
                        [send](const Error&) { send(std::nullopt, 0); });
}

}  // namespace rota::api
