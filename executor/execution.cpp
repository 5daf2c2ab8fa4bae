#include "executor/execution.hpp"

#include <condition_variable>
#include <stdexcept>

namespace rota::executor {

Result refusal_of(const Start& start, std::string reason) {
  return {.run = start.run,
          .sequence = start.sequence,
          .outcome = Outcome::refused,
          .message = std::move(reason)};
}

std::string scheduled_date_of(const Start& start) {
  if (!start.scheduled_date.empty()) return start.scheduled_date;
  const std::string time = format_time(start.scheduled_at);
  return time.substr(0, time.find('T'));
}

Execution::Execution(Start order, Spool& spool, bool stoppable)
    : inputs(std::exchange(order.inputs, {})),
      start(std::move(order)),
      log(std::make_shared<RunLog>(spool, start.run, secrets_of(start), start.log_encoding)),
      spool_(spool),
      stop_(stoppable ? std::stop_source() : std::stop_source(std::nostopstate)),
      result_{.run = start.run, .sequence = start.sequence} {}

Result Execution::perform(const Work& work) {
  std::optional<std::string> failure;
  if (!stop_.stop_requested()) {
    result_.started_at = wall_now();
    try {
      work(*this);
    } catch (const NeverBegan& error) {
      return refusal_of(start, log->clean(error.what()));
    } catch (const std::exception& error) {
      failure = error.what();
    } catch (...) {
      failure = "the handler threw something that is not a std::exception";
    }
  }
  log->close();

  const std::lock_guard lock(mutex_);
  settled_ = true;
  result_.finished_at = wall_now();
  if (output_too_long_ && !failure) {
    failure = "the task's output is " + describe_excess(start.max_output);
  }
  if (output_) put_output_in_result();
  if (failure && !stopped_) {
    result_.outcome = Outcome::failed;
    result_.message = utf8_prefix(log->clean(*failure), max_message_bytes);
  }
  return std::move(result_);
}

void Execution::put_output_in_result() {
  if (std::cmp_greater(output_->size(), small_output_bytes)) {
    result_.output_size = output_->size();
  } else {
    result_.output = std::exchange(output_, nullptr)->read(0, small_output_bytes);
  }
}

void Execution::stop(Outcome outcome, std::string message) {
  {
    const std::lock_guard lock(mutex_);
    if (settled_ || std::exchange(stopped_, true)) return;
    result_.outcome = outcome;
    result_.message = std::move(message);
  }
  stop_.request_stop();
}

void Execution::settle() {
  const std::lock_guard lock(mutex_);
  settled_ = true;
}

void Execution::set_output(std::unique_ptr<RunOutput> output) {
  const std::lock_guard lock(mutex_);
  output_too_long_ = !output;
  output_ = std::move(output);
}

void Execution::fail_with_log(const std::string& what) {
  log->close();
  const std::string line = log->last_line();
  throw std::runtime_error(line.empty() ? what : what + ": " + line);
}

std::int64_t Context::run_id() const { return run_.start.run; }
std::int64_t Context::job_id() const { return run_.start.job; }
const std::string& Context::job_name() const { return run_.start.job_name; }
int Context::attempt() const { return run_.start.attempt; }
Time Context::scheduled_at() const { return run_.start.scheduled_at; }
std::string Context::scheduled_date() const { return scheduled_date_of(run_.start); }
std::int64_t Context::flow_id() const { return run_.start.flow; }
const std::string& Context::flow_params() const { return run_.start.flow_params; }
const std::optional<std::string>& Context::item() const { return run_.start.item; }
int Context::shard_index() const { return run_.start.shard_index; }
int Context::shard_total() const { return run_.start.shard_total; }
const std::string& Context::params() const { return run_.start.params; }
const Pairs& Context::inputs() const { return run_.inputs; }

std::string_view Context::env(std::string_view name) const {
  const std::string* value = find_value(run_.start.secret_env, name);
  if (value == nullptr) value = find_value(run_.start.env, name);
  return value != nullptr ? std::string_view(*value) : std::string_view();
}

void Context::log(std::string_view line) {
  run_.log->append(line.ends_with('\n') ? std::string(line) : std::string(line) + '\n');
}

void Context::progress(int percent, std::string_view message) {
  run_.log->set_progress(percent, message);
}

void Context::set_output(std::string_view output) {
  OutputWriter writer = run_.begin_output({});
  writer.append(output);
  run_.set_output(writer.finish());
}

bool Context::stop_requested() const { return stop_token().stop_requested(); }
std::stop_token Context::stop_token() const { return run_.stop_token(); }

bool Context::sleep_for(Duration duration) const {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop_token(), duration, [] { return false; });
  return !stop_requested();
}

}  // namespace rota::executor
