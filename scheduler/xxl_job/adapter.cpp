#include "scheduler/xxl_job/adapter.hpp"

#include <thread>

#include "common/json_reader.hpp"
#include "scheduler/xxl_job/fleet.hpp"
#include "scheduler/xxl_job/logs.hpp"
#include "scheduler/xxl_job/management.hpp"

namespace rota::xxl_job {
namespace {

constexpr std::string_view context_path = "xxl-job-admin";
/// A larger one is parsed by a worker, and only once its token has been checked.
constexpr std::size_t max_body_on_loop = 256 << 10;

/// The path below the admin's root, without doubled or trailing slashes, such as `api/registry`.
std::string endpoint_of(const http::Request& request) {
  std::string endpoint;
  for (const std::string& segment : request.segments) {
    if (&segment == &request.segments.front() && segment == context_path) continue;
    endpoint.append(endpoint.empty() ? "" : "/").append(segment);
  }
  return endpoint;
}

bool is_executor_endpoint(std::string_view endpoint) {
  return endpoint == "api/callback" || endpoint == "api/registry" ||
         endpoint == "api/registryRemove";
}

Registration read_registration(const http::Request& request) {
  JsonDocument document;
  const JsonValue json = document.parse(request.body);
  const auto required = [&](std::string_view key) {
    std::string text = json.at(key).text(255);
    if (text.find_first_not_of(' ') == std::string::npos)
      json.at(key).fail(Phrase("xxl_job_blank", "must not be blank"));
    return text;
  };
  if (required("registryGroup") != "EXECUTOR")
    json.at("registryGroup").fail(Phrase("xxl_job_bad_registry_group", "must be EXECUTOR"));
  return {{required("registryKey"), required("registryValue")},
          std::string(request.header(token_header)),
          !request.header(app_header).empty(),
          request.peer};
}

}  // namespace

struct Adapter::State final : CalledExecutors {
  State(Services& shared, http::Handler rest_api)
      : services(shared),
        fleet(shared, refused),
        logs(shared.loop, shared.options.ca_file),
        management(std::move(rest_api)) {}

  void serve_registry(const http::Request& request, const http::Responder& responder, bool joins) {
    services.engine.submit(
        [this, registration = read_registration(request), responder, joins](Turn& turn) {
          joins ? fleet.add(turn.core(), registration) : fleet.remove(turn.core(), registration);
          return [responder] { responder->send(success()); };
        },
        [responder](const Error& error) { responder->send(failure(error.what())); },
        subject_of(request.peer, {}));
  }

  void serve_callback(http::Request request, const http::Responder& responder) {
    const Engine::Refuse refuse = [this, responder](const Error& error) {
      const bool our_fault = error.cause() >= Cause::overloaded;
      if (our_fault) fleet.note_refused_callback();
      responder->send(failure(error.what()));
    };
    const bool small = request.body.size() <= max_body_on_loop;
    auto submit = [this, token = std::string(request.header(token_header)),
                   body = std::move(request.body), responder, refuse] {
      try {
        submit_results(token, read_callback(body), responder, refuse);
      } catch (const Error& error) {
        refuse(error);
      }
    };
    if (small) return submit();
    try {
      services.workers.post(std::move(submit));
    } catch (const Error& error) {
      refuse(error);
    }
  }

  void submit_results(const std::string& token, std::vector<Result> results,
                      const http::Responder& responder, const Engine::Refuse& refuse) {
    services.engine.submit(
        [this, token, results = std::move(results), responder](Turn& turn) mutable {
          const bool all = fleet.take_results(turn.core(), token, std::move(results));
          return [responder, all] {
            responder->send(all ? success() : failure("The access token is another group's."));
          };
        },
        refuse, subject_of(token, {}));
  }

  void read_log(const Run& run, LogReader read, std::function<void(const Error&)> refuse) override {
    services.engine.visit(
        [this, request = Logs::Request{run, {}, std::move(read), refuse}](Scheduler& core) mutable {
          const ExecutorKey key{request.run.group, request.run.executor};
          const Executor* executor = core.find_executor(key);
          if (executor == nullptr || executor->protocol != Protocol::xxl_job) {
            return request.read(std::nullopt);
          }
          request.credentials = {key.group, fleet.token_for(core, key)};
          services.loop.post([this, request = std::move(request)] { logs.fetch(request); });
        },
        refuse);
  }

  std::vector<Refusal> refusals() const override { return refused.list(); }

  Services& services;
  Refusals refused;
  Fleet fleet;
  Logs logs;
  Management management;
};

Adapter::Adapter(Services& services, http::Handler rest_api)
    : state_(std::make_unique<State>(services, std::move(rest_api))) {
  services.engine.add_listener(state_->fleet);
  services.called_executors = state_.get();
}

Adapter::~Adapter() = default;

void Adapter::wind_down() {
  constexpr int turns = 200;
  bool done = false;
  for (int turn = 0; turn < turns && !done; ++turn) {
    if (turn > 0) std::this_thread::sleep_for(10ms);
    try {
      state_->services.engine.visit_and_wait(
          [&](Scheduler& core) { done = state_->fleet.wind_down(core, turn == turns - 10); });
    } catch (const Error&) {
      return;  // It does not lead, so it has nothing to send.
    }
  }
}

bool Adapter::handles(const http::Request& head) {
  if (head.segments.empty() || head.path.starts_with("/api/v1/")) return false;
  if (head.segments.front() == context_path) return true;
  const std::string endpoint = endpoint_of(head);
  // The dashboard's own pages may have the same names.
  if (head.segments.size() == 1 && head.method == "GET") return false;
  return is_executor_endpoint(endpoint) || Management::serves(endpoint);
}

std::size_t Adapter::body_limit(const http::Request& head) {
  const std::string endpoint = endpoint_of(head);
  // A Java executor sends all its results in one call, each with up to 50,000 characters.
  if (endpoint == "api/callback") return 4 * max_report_bytes;
  return is_executor_endpoint(endpoint) ? max_body_on_loop : 4 << 20;
}

std::optional<std::string_view> Adapter::executor_token(const http::Request& head) {
  if (!is_executor_endpoint(endpoint_of(head))) return std::nullopt;
  return head.header(token_header);
}

void Adapter::handle(http::Request request, const http::Responder& responder) {
  const std::string endpoint = endpoint_of(request);
  try {
    if (!is_executor_endpoint(endpoint)) {
      return state_->management.handle(endpoint, std::move(request), responder);
    }
    if (request.method != "POST")
      throw Error(Cause::invalid, Phrase("xxl_job_post_required", "use POST"));
    if (endpoint == "api/callback") return state_->serve_callback(std::move(request), responder);
    state_->serve_registry(request, responder, endpoint == "api/registry");
  } catch (const Error& error) {
    responder->send(failure(error.what()));
  }
}

}  // namespace rota::xxl_job
