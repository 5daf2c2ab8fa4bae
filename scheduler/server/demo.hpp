#pragma once

#include "scheduler/runtime/services.hpp"

namespace rota {

/// Like serve(), in a temporary folder, with three executors and sample jobs. It prints a link
/// that signs in to the dashboard.
void demo(ServeOptions options);

}  // namespace rota
