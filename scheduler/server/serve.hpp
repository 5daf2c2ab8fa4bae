#pragma once

#include <functional>
#include <string>

#include "scheduler/runtime/services.hpp"

namespace rota {

/// What SIGHUP does: reload the TLS certificate and the time zones, or stop, for what belongs to a
/// terminal.
enum class OnHangup : bool { reload, stop };

/// Runs a scheduler until SIGTERM or SIGINT. `ready` is called once, with the listener's URL.
/// Call it before any other thread has started. It waits for a PostgreSQL that is out of reach,
/// and throws Error if it cannot start for another reason.
void serve(ServeOptions options, const std::function<void(const std::string& url)>& ready = {},
           OnHangup on_hangup = OnHangup::reload);

}  // namespace rota
