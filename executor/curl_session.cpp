#include "executor/curl_session.hpp"

#include <fmt/core.h>

#include <array>
#include <stdexcept>

#include "common/spares.hpp"

namespace rota::executor {
namespace {

/// Each holds a few descriptors.
constexpr std::size_t most_spare_handles = 32;
/// Under the time for which servers keep an idle connection, so that none is closed just as it is
/// used.
constexpr long longest_idle_seconds = 1;

}  // namespace

struct CurlSession::Handles {
  /// The last to be given back is taken first, since its connections are the freshest.
  using Spare = Spares<Handles, most_spare_handles>;

  /// When a connection that was reused dies, curl would send again what may well have arrived.
  static int before_request(void* handles, char*, char*, int, int) {
    return ++static_cast<Handles*>(handles)->requests > 1 ? CURL_PREREQFUNC_ABORT
                                                          : CURL_PREREQFUNC_OK;
  }

  int requests = 0;
  std::array<char, CURL_ERROR_SIZE> failure{};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers{nullptr, ::curl_slist_free_all};
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi{::curl_multi_init(), ::curl_multi_cleanup};
  std::unique_ptr<CURL, void (*)(CURL*)> easy{::curl_easy_init(), ::curl_easy_cleanup};
};

CurlSession::CurlSession() : handles_(Handles::Spare::take()) {
  if (handles_) return;
  static const CURLcode ready = ::curl_global_init(CURL_GLOBAL_DEFAULT);
  require(ready);
  handles_ = std::make_unique<Handles>();
  if (!handles_->easy || !handles_->multi) throw std::runtime_error("cannot set up libcurl");
  ::curl_multi_setopt(handles_->multi.get(), CURLMOPT_MAXCONNECTS, 2L);
}

CurlSession::~CurlSession() {
  ::curl_easy_reset(easy());
  handles_->headers.reset();
  Handles::Spare::give_back(std::move(handles_));
}

CURL* CurlSession::easy() const { return handles_->easy.get(); }

void CurlSession::require(CURLcode code) {
  if (code != CURLE_OK)
    throw std::runtime_error(fmt::format("libcurl: {}", ::curl_easy_strerror(code)));
}

void CurlSession::reset() {
  ::curl_easy_reset(easy());
  handles_->headers.reset();
  handles_->requests = 0;
  handles_->failure = {};
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, 30L);
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_MAXAGE_CONN, longest_idle_seconds);
  set(CURLOPT_PREREQFUNCTION, &Handles::before_request);
  set(CURLOPT_PREREQDATA, handles_.get());
  set(CURLOPT_ERRORBUFFER, handles_->failure.data());
}

void CurlSession::add_header(const std::string& line) {
  curl_slist* const longer = ::curl_slist_append(handles_->headers.get(), line.c_str());
  if (longer == nullptr) throw std::bad_alloc();
  if (!handles_->headers) handles_->headers.reset(longer);
}

void CurlSession::perform(const std::stop_token& stop) {
  set(CURLOPT_HTTPHEADER, handles_->headers.get());
  CURLM* const multi = handles_->multi.get();
  const std::stop_callback on_stop(stop, [multi] { ::curl_multi_wakeup(multi); });
  ::curl_multi_add_handle(multi, easy());
  int going = 1;
  while (!stop.stop_requested() && ::curl_multi_perform(multi, &going) == CURLM_OK && going > 0) {
    ::curl_multi_poll(multi, nullptr, 0, 10'000, nullptr);
  }
  int unread = 0;
  const CURLMsg* const done = ::curl_multi_info_read(multi, &unread);
  const CURLcode code = done != nullptr ? done->data.result : CURLE_ABORTED_BY_CALLBACK;
  ::curl_multi_remove_handle(multi, easy());
  if (code == CURLE_OK) return;
  if (handles_->requests > 1)
    throw std::runtime_error(
        "the server closed the connection without an answer, and may have got the request");
  throw std::runtime_error(handles_->failure[0] != 0 ? handles_->failure.data()
                                                     : ::curl_easy_strerror(code));
}

}  // namespace rota::executor
