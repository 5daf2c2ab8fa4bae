#include "executor/http_task.hpp"

#include <curl/curl.h>
#include <fmt/core.h>
#include <strings.h>

#include <array>
#include <stdexcept>

#include "common/http/message.hpp"
#include "common/json_writer.hpp"
#include "common/text.hpp"

namespace rota::executor {
namespace {

/// Servers commonly turn down a request whose head is over 8 KiB.
constexpr std::size_t max_inputs_header_bytes = 6 << 10;

http::Fields request_headers(const Start& start, const std::string& executor_id) {
  http::Fields headers;
  const auto put = [&headers](const std::string& name, std::string value) {
    std::erase_if(headers, [&name](const auto& header) {
      return ::strcasecmp(header.first.c_str(), name.c_str()) == 0;
    });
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
  put("Rota-Executor-Id", http::url_encode(executor_id));
  put("Rota-Shard-Index", std::to_string(start.shard_index));
  put("Rota-Shard-Total", std::to_string(start.shard_total));
  if (!start.params.empty()) put("Rota-Params", http::url_encode(start.params));
  if (!start.inputs.empty()) {
    std::string inputs = http::url_encode(JsonWriter().value(start.inputs).take());
    if (inputs.size() <= max_inputs_header_bytes) put("Rota-Inputs", std::move(inputs));
  }
  return headers;
}

/// Each call has its own connection: on a reused one that turns out dead, curl would send again.
class HttpTransfer {
 public:
  HttpTransfer(Execution& run, const Options& options) : run_(run) {
    static const CURLcode ready = ::curl_global_init(CURL_GLOBAL_DEFAULT);
    easy_.reset(::curl_easy_init());
    multi_.reset(::curl_multi_init());
    if (ready != CURLE_OK || !easy_ || !multi_) throw std::runtime_error("cannot set up libcurl");

    const HttpTask::Request& call = *std::get<HttpTask>(run.start.task).request;
    set(CURLOPT_URL, call.url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, 30L);
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_USERAGENT, "rota-executor/" ROTA_VERSION);
    set(CURLOPT_ERRORBUFFER, failure_.data());
    set(CURLOPT_WRITEFUNCTION, &HttpTransfer::receive);
    set(CURLOPT_WRITEDATA, this);
    if (!options.task_ca_file.empty()) {
      set(CURLOPT_CAINFO, options.task_ca_file.c_str());
      set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    }
    set_method(call);
    for (const auto& [name, value] : request_headers(run.start, options.id)) {
      add_header(value.empty() ? name + ';' : fmt::format("{}: {}", name, value));
    }
    add_header("Expect:");
    set(CURLOPT_HTTPHEADER, headers_.get());
  }

  void perform() {
    const std::stop_token stop = run_.stop_token();
    const std::stop_callback on_stop(stop, [this] { ::curl_multi_wakeup(multi_.get()); });
    ::curl_multi_add_handle(multi_.get(), easy_.get());
    int going = 1;
    while (!stop.stop_requested() && ::curl_multi_perform(multi_.get(), &going) == CURLM_OK &&
           going > 0) {
      ::curl_multi_poll(multi_.get(), nullptr, 0, 10'000, nullptr);
    }
    int unread = 0;
    const CURLMsg* const done = ::curl_multi_info_read(multi_.get(), &unread);
    const CURLcode code = done != nullptr ? done->data.result : CURLE_ABORTED_BY_CALLBACK;
    ::curl_multi_remove_handle(multi_.get(), easy_.get());
    if (code != CURLE_OK) {
      throw std::runtime_error(failure_[0] != 0 ? failure_.data() : ::curl_easy_strerror(code));
    }
    run_.settle();
    judge();
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    if (const CURLcode code = ::curl_easy_setopt(easy_.get(), option, value); code != CURLE_OK) {
      throw std::runtime_error(fmt::format("libcurl: {}", ::curl_easy_strerror(code)));
    }
  }

  void set_method(const HttpTask::Request& call) {
    if (call.method == "HEAD") return set(CURLOPT_NOBODY, 1L);
    if (!call.body.empty() || call.method == "POST" || call.method == "PUT" ||
        call.method == "PATCH") {
      set(CURLOPT_POSTFIELDS, call.body.c_str());
    }
    set(CURLOPT_CUSTOMREQUEST, call.method.c_str());
  }

  void add_header(const std::string& line) {
    curl_slist* const longer = ::curl_slist_append(headers_.get(), line.c_str());
    if (longer == nullptr) throw std::bad_alloc();
    if (!headers_) headers_.reset(longer);
  }

  static std::size_t receive(char* bytes, std::size_t, std::size_t count, void* transfer) {
    auto& self = *static_cast<HttpTransfer*>(transfer);
    self.run_.log->append({bytes, count});
    if (self.body_.size() <= max_output_bytes) self.body_.append(bytes, count);
    return count;
  }

  void judge() {
    long status = 0;
    const char* location = nullptr;
    ::curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
    ::curl_easy_getinfo(easy_.get(), CURLINFO_REDIRECT_URL, &location);
    if (location != nullptr) {
      throw std::runtime_error(
          fmt::format("HTTP {}: redirects are not followed; it points to {}", status, location));
    }
    if (status < 200 || status > 299) run_.fail_with_log(fmt::format("HTTP {}", status));
    const bool fits = body_.size() <= max_output_bytes && as_text(body_) == body_ &&
                      run_.log->clean(body_).size() <= max_output_bytes;
    if (fits) run_.set_output(body_);
  }

  Execution& run_;
  std::array<char, CURL_ERROR_SIZE> failure_{};
  std::string body_;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, ::curl_slist_free_all};
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_{nullptr, ::curl_multi_cleanup};
  std::unique_ptr<CURL, void (*)(CURL*)> easy_{nullptr, ::curl_easy_cleanup};
};

}  // namespace

void run_http_task(Execution& run, const Options& options) { HttpTransfer(run, options).perform(); }

}  // namespace rota::executor
