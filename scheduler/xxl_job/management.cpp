#include "scheduler/xxl_job/management.hpp"

#include <fmt/core.h>

#include <future>

#include "common/phrases.hpp"
#include "scheduler/api/access/cookies.hpp"
#include "scheduler/api/access/gate.hpp"
#include "scheduler/xxl_job/console.hpp"
#include "scheduler/xxl_job/messages.hpp"

namespace rota::xxl_job {
namespace {

constexpr std::string_view old_cookie = "XXL_JOB_LOGIN_IDENTITY";
constexpr std::string_view new_cookie = "xxl_job_login_token";

Json sign_out(const console::AdminCall& call) {
  return call.rest.send("DELETE", "/session", nullptr);
}

using Action = Json (*)(const console::AdminCall&);

/// Signing in has no action here, since it answers with a cookie.
const std::map<std::string_view, Action>& management_actions() {
  static const std::map<std::string_view, Action> actions = {
      {"api/addJob", console::add_job},
      {"api/updateJob", console::update_job_settings},
      {"api/removeJob", console::remove_job},
      {"api/startJob", console::start_job},
      {"api/stopJob", console::stop_job},
      {"api/triggerJob", console::trigger_job},
      {"login", nullptr},
      {"auth/doLogin", nullptr},
      {"logout", sign_out},
      {"auth/logout", sign_out},
      {"jobinfo/add", console::add_job},
      {"jobinfo/insert", console::add_job},
      {"jobinfo/update", console::update_job},
      {"jobinfo/remove", console::remove_job},
      {"jobinfo/delete", console::remove_job},
      {"jobinfo/start", console::start_job},
      {"jobinfo/stop", console::stop_job},
      {"jobinfo/trigger", console::trigger_job},
      {"jobinfo/pageList", console::list_jobs},
      {"jobinfo/nextTriggerTime", console::next_trigger_times},
      {"jobcode/save", console::save_script},
      {"jobgroup/save", console::add_group},
      {"jobgroup/insert", console::add_group},
      {"jobgroup/update", console::update_group},
      {"jobgroup/remove", console::remove_group},
      {"jobgroup/delete", console::remove_group},
      {"jobgroup/loadById", console::load_group},
      {"jobgroup/pageList", console::list_groups},
      {"joblog/pageList", console::list_runs},
      {"joblog/logDetailCat", console::read_log},
      {"joblog/logKill", console::kill_run},
  };
  return actions;
}

/// Takes the place of a connection for a call within the process.
class Awaited final : public http::Exchange {
 public:
  std::future<http::Response> future() { return promise_.get_future(); }

  void send(http::Response response) override {
    if (!answered_.exchange(true)) promise_.set_value(std::move(response));
  }
  void begin_stream(http::Response head) override { streamed_ = std::move(head); }
  void write(std::string piece, std::function<void()> written) override {
    streamed_.body += piece;
    if (written) written();
  }
  void end_stream() override { send(std::move(streamed_)); }
  void on_abort(std::function<void()>) override {}

 private:
  std::promise<http::Response> promise_;
  std::atomic<bool> answered_ = false;
  http::Response streamed_;
};

std::string_view credential_of(const http::Request& request) {
  const std::string_view cookies = request.header("Cookie");
  for (const std::string_view credential :
       {request.bearer_token(), api::cookie_value(cookies, new_cookie),
        api::cookie_value(cookies, old_cookie), request.header(token_header)}) {
    if (!credential.empty()) return credential;
  }
  return {};
}

http::Response sign_in(const console::AdminCall& call, std::string_view cookie, bool secure) {
  const Json body = {{"username", call.form.text("userName")},
                     {"password", call.form.text("password")}};
  const http::Response session =
      call.rest.call({"POST", "/session", {{"Content-Type", "application/json"}}, to_text(body)});
  http::Response response = success();
  response.headers.emplace_back(
      "Set-Cookie",
      fmt::format("{}={}; Path=/; HttpOnly; SameSite=Strict{}", cookie,
                  api::cookie_value(session.header("Set-Cookie"), api::session_cookie),
                  secure ? "; Secure" : ""));
  return response;
}

}  // namespace

Management::~Management() { stopping_ = true; }

bool Management::serves(std::string_view endpoint) {
  return management_actions().contains(endpoint);
}

void Management::handle(const std::string& endpoint, http::Request request,
                        const http::Responder& responder) {
  if (!serves(endpoint)) {
    return responder->send(http::problem_response(
        404,
        Phrase("xxl_job_not_served",
               "Rota does not serve this part of XXL-JOB's admin; its own dashboard is at /")));
  }
  // These calls have no CSRF token, so no web page may make them.
  if (!request.header("Sec-Fetch-Site").empty()) {
    throw Error(Cause::forbidden,
                Phrase("xxl_job_call_from_browser",
                       "these calls are for scripts; in a browser, use the dashboard"));
  }
  workers_.post([this, endpoint, request = std::move(request), responder] {
    try {
      responder->send(answer(endpoint, request));
    } catch (const Error& error) {
      const bool wrong_kind =
          error.cause() == Cause::unauthenticated && endpoint.starts_with("api/");
      responder->send(failure(wrong_kind ? "The access token is wrong. Managing jobs takes one of "
                                           "Rota's API tokens; a group's token is for executors."
                                         : error.what()));
    }
  });
}

http::Response Management::answer(const std::string& endpoint, const http::Request& request) const {
  const Action action = management_actions().at(endpoint);
  const std::string_view credential = action != nullptr ? credential_of(request) : "";
  const Rest rest([&](http::Request inner) {
    inner.target.insert(0, "/api/v1");
    inner.parse_target();
    inner.peer = request.peer;
    inner.secure = request.secure;
    if (!credential.empty()) {
      inner.headers.emplace_back("Authorization", fmt::format("Bearer {}", credential));
    }
    for (const auto& header : request.headers) {
      if (http::same_name(header.first, "X-Forwarded-For")) inner.headers.push_back(header);
    }
    return call_rest(std::move(inner));
  });
  const console::AdminCall call{rest, Form::of(request)};
  if (action == nullptr) {
    return sign_in(call, endpoint == "login" ? old_cookie : new_cookie, request.secure);
  }
  const std::string result = to_text(action(call));
  return endpoint.ends_with("pageList") ? http::json_response(result) : success(result);
}

http::Response Management::call_rest(http::Request request) const {
  auto awaited = std::make_shared<Awaited>();
  std::future<http::Response> response = awaited->future();
  rest_api_(std::move(request), std::move(awaited));
  while (response.wait_for(50ms) != std::future_status::ready) {
    if (stopping_) throw Error(Cause::unavailable, phrases::stopping());
  }
  return response.get();
}

}  // namespace rota::xxl_job
