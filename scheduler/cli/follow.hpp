#pragma once

#include <functional>

#include "scheduler/cli/client.hpp"

namespace rota::cli {

/// Prints a run's log. With `follow`, until the run has finished. `tail` is in bytes, or zero.
void print_run_log(Client& client, std::int64_t run, bool follow, std::int64_t tail = 0);

/// The run's job, and its item if it has one.
std::string run_label(JsonValue run);

/// Prints the logs of every attempt and shard of a run's fire until it has ended, and returns the
/// exit code for its outcome. A fan-out gives its counts and first failures instead. With `--json`
/// it prints the finished runs.
int follow_fire(Client& client, JsonValue run);

/// The action of a command that starts a fire, with `--follow` for it and its flow. `start` returns
/// the first run.
void start_action(flags::Command& command, std::function<Answer(Client&)> start);

}  // namespace rota::cli
