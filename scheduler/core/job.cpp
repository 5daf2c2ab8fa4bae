#include "scheduler/core/job.hpp"

#include "common/protocol.hpp"

namespace rota {

std::size_t size_of(const JobSpec& spec) {
  constexpr std::size_t bytes_of_upstream = 128;
  const JobOptions& options = *spec.options;
  std::size_t bytes = size_of(spec.task) + spec.params.size() + options.description.size() +
                      bytes_of_upstream * options.after.size();
  for (const TextMap* map : {&options.labels, &options.executor_labels, &options.env,
                             &options.secrets.env, &options.secrets.headers}) {
    bytes += size_of(*map);
  }
  return bytes;
}

std::size_t rows_to_store(const JobSpec& spec) {
  constexpr std::size_t job_status_and_revision = 3;
  return job_status_and_revision + size_of(spec) / bytes_like_a_row;
}

}  // namespace rota
