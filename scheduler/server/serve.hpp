#pragma once

#include <functional>
#include <string>

#include "scheduler/runtime/services.hpp"

namespace rota {

/// Runs a scheduler until SIGTERM or SIGINT. `ready` is called once, with the listener's URL.
/// Call it before any other thread has started. Throws Error if it cannot start.
void serve(ServeOptions options, const std::function<void(const std::string& url)>& ready = {});

}  // namespace rota
