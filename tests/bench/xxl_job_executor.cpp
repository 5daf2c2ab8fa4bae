// An XXL-JOB executor whose every handler succeeds at once. It counts what arrives, and prints
// that on SIGTERM.

#include <fmt/core.h>

#include <csignal>

#include "common/flags.hpp"
#include "common/http/client.hpp"
#include "common/http/server.hpp"
#include "common/log.hpp"
#include "tests/bench/arrivals.hpp"

namespace rota::bench {
namespace {

/// Everything but its constructor and destructor runs on the loop.
class XxlJobExecutor {
 public:
  XxlJobExecutor(const std::string& admin_url, std::string app, std::string token)
      : app_(std::move(app)),
        token_(std::move(token)),
        admin_(loop_, admin_url),
        server_(loop_, {.listen = "127.0.0.1:0"},
                [this](const http::Request& request, const http::Responder& responder) {
                  serve(request);
                  responder->send(http::json_response(R"({"code":200,"msg":null})"));
                }) {
    loop_.post([this] { announce(); });
  }

  ~XxlJobExecutor() {
    loop_.stop();
    arrivals_.print();
  }

 private:
  void serve(const http::Request& request) {
    if (request.path != "/run") return;
    const JsonValue start = document_.parse(request.body);
    const std::int64_t due = start.at("logDateTime").integer();
    arrivals_.record(from_millis(due));
    results_ += fmt::format(R"({}{{"logId":{},"logDateTim":{},"handleCode":200}})",
                            results_.empty() ? "" : ",", start.at("logId").integer(), due);
    call_back();
  }

  /// As in the Java executor, one callback is in flight and the next collects results meanwhile.
  void call_back() {
    if (calling_back_ || results_.empty()) return;
    calling_back_ = true;
    post("/api/callback", "[" + std::exchange(results_, {}) + "]", [this] {
      calling_back_ = false;
      call_back();
    });
  }

  void announce() {
    const std::string body =
        fmt::format(R"({{"registryGroup":"EXECUTOR","registryKey":"{}","registryValue":"{}/"}})",
                    app_, server_.url());
    post("/api/registry", body, [this] { loop_.after(30s, [this] { announce(); }); });
  }

  /// Repeats the call until the admin has accepted it.
  void post(const std::string& path, const std::string& body, const std::function<void()>& done) {
    const http::Fields headers{{"Content-Type", "application/json"},
                               {"XXL-JOB-ACCESS-TOKEN", token_}};
    admin_.send({{"POST", path, headers, body}}, [=, this](const http::Reply& reply) {
      if (reply.response.body.starts_with(R"({"code":200)")) return done();
      log::warning("{}: {}{}", path, reply.failure, reply.response.body);
      loop_.after(500ms, [=, this] { post(path, body, done); });
    });
  }

  std::string app_;
  std::string token_;
  Arrivals arrivals_;
  JsonDocument document_;
  std::string results_;
  bool calling_back_ = false;
  http::Loop loop_;
  http::Client admin_;
  http::Server server_;
};

}  // namespace
}  // namespace rota::bench

int main(int argc, char** argv) {
  std::string admin;
  std::string app;
  std::string token;
  rota::flags::Command program("xxl-job-executor", "An XXL-JOB executor for benchmarks");
  program.option("admin", admin, "The scheduler's URL").required();
  program.option("app", app, "The group").required();
  program.option("token", token, "The group's token").required();
  program.action([&] {
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGTERM);
    sigaddset(&stop_signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
    const rota::bench::XxlJobExecutor executor(admin, app, token);
    int received = 0;
    return sigwait(&stop_signals, &received);
  });
  return rota::flags::run(program, argc, argv);
}
