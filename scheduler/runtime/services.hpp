#pragma once

#include <string>

#include "common/http/server.hpp"
#include "scheduler/core/scheduler.hpp"
#include "scheduler/runtime/called_executors.hpp"
#include "scheduler/runtime/engine.hpp"
#include "scheduler/runtime/workers.hpp"
#include "scheduler/store/store.hpp"

namespace rota {

/// The settings of `rota serve`.
struct ServeOptions {
  store::Options store;
  Settings core;
  std::string listen = "127.0.0.1:8080";
  std::string tls_certificate;
  std::string tls_key;
  Duration idle_timeout = http::default_idle_timeout;
  /// Certificates to trust when calling other schedulers and XXL-JOB executors.
  std::string ca_file;
  /// Where people reach the dashboard, for links in alerts. The listener's URL by default.
  std::string public_url;
  /// Where other schedulers reach this one. The listener's URL by default.
  std::string advertise_url;
  /// The administrator's API token. Empty means the one generated at the first start.
  std::string admin_token;
};

/// What the API, the transports and the alerts are built on. All of it outlives them, and the
/// engine, the workers and the loop are stopped before they are destroyed.
struct Services {
  const ServeOptions& options;
  store::Store& store;
  Engine& engine;
  Workers& workers;
  http::Loop& loop;
  /// Set by the XXL-JOB adapter, before the engine starts.
  CalledExecutors* called_executors = nullptr;
};

}  // namespace rota
