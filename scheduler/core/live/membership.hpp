#pragma once

// Executors joining, beating, draining and going silent, and what they report.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

void take_heartbeat(State& state, LiveGroup& group, const Heartbeat& heartbeat, Protocol protocol,
                    std::string_view address);
/// See Scheduler::report_part().
bool take_report(State& state, Report& report, std::size_t& done, bool in_parts);
void disconnect(State& state, LiveExecutor& executor, const Phrase& cause);
void wind_down(State& state);
void set_drained(State& state, LiveExecutor& executor, bool drained);
/// It must be offline. Whatever it may still be running is lost.
void forget_executor(State& state, LiveExecutor& executor);
/// Acts on executors that have been silent too long, and works out when to look again.
void check_silence(State& state);

}  // namespace rota::core
