#include "scheduler/server/demo.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <vector>

#include "common/http/client.hpp"
#include "common/json_writer.hpp"
#include "common/text.hpp"
#include "scheduler/server/serve.hpp"

namespace rota {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view sample_jobs = R"json([
  {"name": "sync-inventory", "group": "demo", "owner": "warehouse", "schedule": {"every": "3s"},
   "description": "Copies stock levels from the warehouse",
   "task": {"command": "echo \"synced on $ROTA_EXECUTOR_ID\""}},
  {"name": "send-invoices", "group": "demo", "owner": "billing", "schedule": {"every": "15s"},
   "description": "Works through the outbox, so its log can be followed",
   "task": {"script": "for n in 1 2 3 4 5 6 7 8; do\n  echo \"invoice $n of 8 sent\"\n  sleep 1\ndone\n"}},
  {"name": "poll-supplier", "group": "demo", "owner": "warehouse", "schedule": {"every": "20s"},
   "description": "Fails at first, and succeeds on its retry", "retry": {"max": 2, "backoff": "2s"},
   "task": {"command": "[ \"$ROTA_ATTEMPT\" -gt 1 ] || { echo 'supplier is busy' >&2; exit 75; }"}},
  {"name": "upload-backup", "group": "demo", "owner": "platform", "schedule": {"every": "45s"},
   "description": "Always fails, to show what trouble looks like",
   "task": {"command": "echo 'uploading backup.tar'; echo 'the bucket is full' >&2; exit 1"}},
  {"name": "warm-cache", "group": "demo", "owner": "platform", "schedule": {"cron": "*/30 * * * * ?"},
   "route": "broadcast", "description": "Runs one shard on each executor",
   "task": {"command": "echo \"shard $ROTA_SHARD_INDEX of $ROTA_SHARD_TOTAL\""}},
  {"name": "resize-images", "group": "demo", "owner": "media", "schedule": {"every": "2s"},
   "route": "round_robin", "task": {"handler": "noop"}},
  {"name": "expire-sessions", "group": "demo", "owner": "platform", "schedule": {"every": "5s"},
   "task": {"handler": "noop"}},
  {"name": "refresh-rates", "group": "demo", "owner": "billing", "schedule": {"cron": "*/10 * * * * ?"},
   "task": {"command": "date"}},
  {"name": "nightly-report", "group": "demo", "owner": "billing", "timeout": "30m",
   "schedule": {"cron": "0 30 2 * * ?", "timezone": "Asia/Shanghai"},
   "task": {"command": "echo \"report for $ROTA_SCHEDULED_AT\""}},
  {"name": "extract-orders", "group": "demo", "owner": "data", "schedule": {"every": "25s"},
   "description": "Starts a flow", "task": {"command": "sleep 1; echo extracted"}},
  {"name": "clean-orders", "group": "demo", "owner": "data", "after": ["extract-orders"],
   "task": {"command": "sleep 2; echo cleaned"}},
  {"name": "score-orders", "group": "demo", "owner": "data", "after": ["extract-orders"],
   "task": {"command": "sleep 3; echo scored"}},
  {"name": "load-orders", "group": "demo", "owner": "data", "after": ["clean-orders", "score-orders"],
   "task": {"command": "echo loaded"}},
  {"name": "close-order", "group": "demo", "owner": "shop", "concurrency": 4, "pools": ["payments-api"],
   "description": "Closes an unpaid order. Each waits under a key, such as order-1100",
   "task": {"command": "sleep 1; echo \"closed order $ROTA_PARAMS\""}},
  {"name": "send-refund", "group": "demo", "owner": "shop", "concurrency": 4, "pools": ["payments-api"],
   "description": "Works off a backlog as fast as its pool allows, after any order that is due",
   "priority": -10, "task": {"command": "sleep 2; echo \"refunded order $ROTA_PARAMS\""}}
])json";

constexpr std::string_view sample_pools = R"json([
  {"name": "payments-api", "description": "What the payment provider allows",
   "slots": 2, "rate": {"count": 5, "per": "1s"}}
])json";

/// Timeouts of orders over the next half hour, and refunds that are all due now.
std::string sample_triggers() {
  JsonWriter json;
  json.begin_object().key("triggers").begin_array();
  for (int i = 1; i <= 180; ++i) {
    json.begin_object().field("job", std::string_view("demo/close-order"));
    json.field("delay", Duration(i * 10s)).field("key", fmt::format("order-{}", 1000 + i));
    json.field("params", std::to_string(1000 + i)).end_object();
    json.begin_object().field("job", std::string_view("demo/send-refund"));
    json.field("params", std::to_string(i)).end_object();
  }
  return json.end_array().end_object().take();
}

/// The demo's folder and executors, which end with it.
class Stage {
 public:
  Stage() {
    std::string pattern = fs::temp_directory_path() / "rota-demo-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) {
      throw Error(Cause::internal, "cannot create a folder like " + pattern);
    }
    folder_ = pattern;
  }

  ~Stage() {
    for (const pid_t executor : executors_) kill(executor, SIGTERM);
    for (const pid_t executor : executors_) waitpid(executor, nullptr, 0);
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  const fs::path& folder() const { return folder_; }

  pid_t start(const std::string& command) {
    const std::string script = "exec " + command + " 2>/dev/null";
    const pid_t child = fork();
    if (child < 0) throw Error(Cause::internal, "cannot start an executor");
    if (child > 0) return executors_.emplace_back(child);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    closefrom(STDERR_FILENO + 1);  // Or the executor would hold the scheduler's sockets open.
    execl("/bin/sh", "sh", "-c", script.c_str(), nullptr);
    _exit(127);
  }

 private:
  fs::path folder_;
  std::vector<pid_t> executors_;
};

void create_samples(const std::string& url, const ServeOptions& options,
                    const std::string& group_token) {
  const auto post = [&](const std::string& path, std::string body) {
    http::Loop loop;
    http::Client client(loop, url);
    const http::Reply reply =
        client.fetch({.request = {.method = "POST",
                                  .target = "/api/v1" + path,
                                  .headers = {{"Authorization", "Bearer " + options.admin_token},
                                              {"Content-Type", "application/json"}},
                                  .body = std::move(body)}});
    loop.stop();
    if (!reply.answered()) throw Error(Cause::unavailable, reply.failure);
    if (reply.response.status >= 300) throw http::response_error(reply.response);
  };
  post("/jobs/apply",
       fmt::format(R"({{"groups": [{{"name": "demo", "token": "{}"}}], "pools": {}, "jobs": {}}})",
                   group_token, sample_pools, sample_jobs));
  // So that the first look finds a live log, a failure and a flow.
  post("/jobs/bulk", R"({"action": "trigger", "ids": [2, 4, 10]})");
  post("/triggers", sample_triggers());
}

void start_executors(Stage& stage, const std::string& url, const std::string& group_token) {
  const fs::path program = fs::read_symlink("/proc/self/exe").parent_path() / "rota-executor";
  if (!fs::exists(program)) {
    throw Error(Cause::not_found, fmt::format("the demo needs {}", program.string()));
  }
  const fs::path token_file = stage.folder() / "executor-token";
  std::ofstream(token_file) << group_token << '\n';

  fmt::print(
      "\nThree executors are running. Kill one to see its jobs move, and run its command to\n"
      "see them move back:\n\n");
  for (const std::string_view id : {"alpha", "bravo", "charlie"}) {
    const std::string command = fmt::format(
        "{} --scheduler {} --group demo --id {} --data {} --token-file {}",
        shell_quoted(program.string()), shell_quoted(url), id,
        shell_quoted((stage.folder() / id).string()), shell_quoted(token_file.string()));
    fmt::print("  kill {}    # {}\n  {}\n", stage.start(command), id, command);
  }
}

}  // namespace

void demo(ServeOptions options) {
  Stage stage;
  options.store.data = stage.folder() / "scheduler";
  if (options.admin_token.empty()) options.admin_token = random_token();
  const auto set_stage = [&](const std::string& url) {
    const std::string group_token = random_token();
    create_samples(url, options, group_token);
    start_executors(stage, url, group_token);
    fmt::print(
        "\nFor curl and the rota command:\n\n  export ROTA_URL={} ROTA_TOKEN={}\n"
        "  rota backlog cancel close-order --key order-1100    # this order has been paid\n"
        "\nOpen the dashboard. Ctrl-C ends the demo and removes its data.\n\n  {}/#token={}\n\n",
        shell_quoted(url), shell_quoted(options.admin_token), url,
        http::url_encode(options.admin_token));
    std::fflush(stdout);
  };
  serve(options, set_stage, OnHangup::stop);
}

}  // namespace rota
