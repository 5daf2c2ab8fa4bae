#include "executor/http_task.hpp"

#include <curl/curl.h>
#include <fmt/core.h>
#include <strings.h>

#include <array>
#include <stdexcept>

#include "common/http/message.hpp"
#include "common/json_writer.hpp"
#include "common/text.hpp"
#include "executor/curl_session.hpp"

namespace rota::executor {
namespace {

/// Servers commonly turn down a request whose head is over 8 KiB.
constexpr std::size_t max_data_header_bytes = 6 << 10;
constexpr int max_redirects = 10;

bool is_named(const std::pair<std::string, std::string>& header, const char* name) {
  return ::strcasecmp(header.first.c_str(), name) == 0;
}

/// The headers with people's text, which percent-encoding keeps to one line of ASCII.
http::Fields data_headers(const Start& start, const TextMap& inputs) {
  http::Fields headers;
  if (!start.params.empty()) headers.emplace_back("Rota-Params", http::url_encode(start.params));
  if (start.item) headers.emplace_back("Rota-Item", http::url_encode(*start.item));
  if (!inputs.empty() && size_of(inputs) <= max_data_header_bytes) {
    std::string json = http::url_encode(JsonWriter().value(inputs).take());
    if (json.size() <= max_data_header_bytes) headers.emplace_back("Rota-Inputs", std::move(json));
  }
  // Every step gets these, so they must not spoil the request of one that has no use for them.
  std::string flow_params = http::url_encode(start.flow_params);
  if (!flow_params.empty() && size_of(headers) + flow_params.size() <= max_data_header_bytes)
    headers.emplace_back("Rota-Flow-Params", std::move(flow_params));
  return headers;
}

http::Fields request_headers(Execution& run, const std::string& executor_id) {
  const Start& start = run.start;
  http::Fields headers;
  const auto put = [&headers](const std::string& name, std::string value) {
    std::erase_if(headers, [&name](const auto& header) { return is_named(header, name.c_str()); });
    headers.emplace_back(name, std::move(value));
  };
  const HttpTask::Request& request = *std::get<HttpTask>(start.task).request;
  const std::string_view body = trim_blanks(request.body);
  if (body.starts_with('{') || body.starts_with('[')) put("Content-Type", "application/json");
  for (const TextMap* given : {&request.headers, &start.secret_headers}) {
    for (const auto& [name, value] : *given) {
      const std::string_view line = trim_blanks(value);
      if (name.find_first_of(":\r\n") != std::string::npos ||
          line.find_first_of("\r\n") != std::string::npos) {
        throw std::runtime_error(fmt::format("the header {} is not one line", name));
      }
      put(name, std::string(line));
    }
  }
  put("Rota-Job-Id", std::to_string(start.job));
  put("Rota-Job-Name", http::url_encode(start.job_name));
  put("Rota-Run-Id", std::to_string(start.run));
  put("Rota-Attempt", std::to_string(start.attempt));
  put("Rota-Scheduled-At", format_time(start.scheduled_at));
  put("Rota-Scheduled-Date", http::url_encode(scheduled_date_of(start)));
  put("Rota-Executor-Id", http::url_encode(executor_id));
  put("Rota-Shard-Index", std::to_string(start.shard_index));
  put("Rota-Shard-Total", std::to_string(start.shard_total));
  if (start.flow != 0) put("Rota-Flow-Id", std::to_string(start.flow));
  for (auto& [name, value] : data_headers(start, std::exchange(run.inputs, {})))
    put(name, std::move(value));
  return headers;
}

/// One request of a task: its first, or one that a redirect asks for.
struct Hop {
  std::string url;
  std::string method;
  std::string_view body;
  http::Fields headers;
};

/// curl encodes a host's name, but would send the path and the query as they are.
std::string with_ascii_target(std::string_view url) {
  const std::size_t target = std::min(url.find_first_of("/?#", url.find("//") + 2), url.size());
  std::string encoded(url.substr(0, target));
  for (const char c : url.substr(target)) {
    static_cast<unsigned char>(c) < 128 ? encoded += c : encoded += http::url_encode({&c, 1});
  }
  return encoded;
}

/// Its scheme, host and port.
std::array<std::string, 3> origin_of(const std::string& url) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(::curl_url(), ::curl_url_cleanup);
  ::curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0);
  const auto part = [&parsed](CURLUPart which) {
    char* text = nullptr;
    ::curl_url_get(parsed.get(), which, &text, CURLU_DEFAULT_PORT);
    const std::unique_ptr<char, void (*)(void*)> owned(text, ::curl_free);
    return in_capitals(text != nullptr ? text : "");
  };
  return {part(CURLUPART_SCHEME), part(CURLUPART_HOST), part(CURLUPART_PORT)};
}

bool is_same_server(const std::string& from, const std::string& to) {
  const auto before = origin_of(from);
  const auto after = origin_of(to);
  const bool turns_secure =
      before[0] == "HTTP" && before[2] == "80" && after[0] == "HTTPS" && after[2] == "443";
  return !after[1].empty() && before[1] == after[1] && (before == after || turns_secure);
}

bool is_redirect(long status) {
  return (status >= 301 && status <= 303) || status == 307 || status == 308;
}

Hop redirected(Hop hop, long status, const std::string& location) {
  // Any of a job's headers may be a credential, whether or not it was given as a secret.
  if (!is_same_server(hop.url, location)) {
    std::erase_if(hop.headers,
                  [](const auto& header) { return !is_named(header, "Content-Type"); });
  }
  if (status == 303 ? hop.method != "HEAD" : status < 303 && hop.method == "POST") {
    hop.method = "GET";
    hop.body = {};
    std::erase_if(hop.headers, [](const auto& header) { return is_named(header, "Content-Type"); });
  }
  hop.url = location;
  return hop;
}

class HttpTransfer {
 public:
  HttpTransfer(Execution& run, const Options& options)
      : run_(run),
        options_(options),
        call_(*std::get<HttpTask>(run.start.task).request),
        body_(run.begin_output(run.start.log_encoding)) {}

  void perform() {
    Hop hop{call_.url, call_.method, call_.body, request_headers(run_, options_.id)};
    for (int redirects = 0;; ++redirects) {
      send(hop);
      const char* const location = session_.info<const char*>(CURLINFO_REDIRECT_URL);
      if (location == nullptr || !will_follow()) break;
      if (redirects == max_redirects)
        throw std::runtime_error(fmt::format("gave up after {} redirects", max_redirects));
      hop = redirected(std::move(hop), status(), location);
    }
    run_.settle();
    judge();
    publish_body();
  }

 private:
  long status() const { return session_.info<long>(CURLINFO_RESPONSE_CODE); }
  bool will_follow() const { return call_.follow_redirects && is_redirect(status()); }

  void send(const Hop& hop) {
    session_.reset();
    session_.set(CURLOPT_URL, with_ascii_target(hop.url).c_str());
    session_.set(CURLOPT_USERAGENT, "rota-executor/" ROTA_VERSION);
    session_.set(CURLOPT_WRITEFUNCTION, &HttpTransfer::receive);
    session_.set(CURLOPT_WRITEDATA, this);
    if (!options_.task_ca_file.empty()) {
      session_.set(CURLOPT_CAINFO, options_.task_ca_file.c_str());
      session_.set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    }
    set_method(hop);
    for (const auto& [name, value] : hop.headers) {
      session_.add_header(value.empty() ? name + ';' : fmt::format("{}: {}", name, value));
    }
    session_.add_header("Expect:");
    session_.perform(run_.stop_token());
  }

  void set_method(const Hop& hop) {
    if (hop.method == "HEAD") return session_.set(CURLOPT_NOBODY, 1L);
    if (!hop.body.empty() || hop.method == "POST" || hop.method == "PUT" || hop.method == "PATCH") {
      session_.set(CURLOPT_POSTFIELDS, hop.body.empty() ? "" : call_.body.c_str());
    }
    session_.set(CURLOPT_CUSTOMREQUEST, hop.method.c_str());
  }

  static std::size_t receive(char* bytes, std::size_t, std::size_t count, void* transfer) {
    auto& self = *static_cast<HttpTransfer*>(transfer);
    if (self.will_follow()) return count;
    self.run_.log->append({bytes, count});
    self.body_.append({bytes, count});
    return count;
  }

  void judge() {
    const std::vector<int>& wanted = call_.success_statuses;
    if (wanted.empty() ? status() / 100 != 2 : std::ranges::count(wanted, status()) == 0) {
      const char* const location = session_.info<const char*>(CURLINFO_REDIRECT_URL);
      if (location == nullptr) run_.fail_with_log(fmt::format("HTTP {}", status()));
      throw std::runtime_error(fmt::format(
          "HTTP {}: redirects are not followed without follow_redirects; it points to {}", status(),
          location));
    }
  }

  void publish_body() {
    std::unique_ptr<RunOutput> output = body_.finish();
    if (output && !body_.has_escapes()) return run_.set_output(std::move(output));
    // The limit is raised for a body that a dependant goes through. Any other is only a by-product.
    if (run_.start.max_output == small_output_bytes) return;
    throw std::runtime_error(
        body_.has_escapes()
            ? "the response's body is not text; if it is not in UTF-8, set log_encoding"
            : "the response's body is " + describe_excess(run_.start.max_output));
  }

  Execution& run_;
  const Options& options_;
  const HttpTask::Request& call_;
  CurlSession session_;
  OutputWriter body_;
};

}  // namespace

void run_http_task(Execution& run, const Options& options) { HttpTransfer(run, options).perform(); }

}  // namespace rota::executor
