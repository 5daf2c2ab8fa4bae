#pragma once

#include "common/http/server.hpp"
#include "scheduler/runtime/services.hpp"

namespace rota::api {

/// Answers /metrics, on a follower too. Nothing in it names a group, a job or an executor.
void send_metrics(Services& services, const http::Responder& responder);

}  // namespace rota::api
