#include "scheduler/alerts/transfer.hpp"

#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <new>
#include <system_error>

namespace rota::alerts {
namespace {

constexpr long timeout_seconds = 20;
constexpr std::size_t max_answer_bytes = 16 << 10;

/// One libcurl transfer on a connection of its own.
class Exchange {
 public:
  Exchange(const std::string& url, const std::string& ca, const std::atomic<bool>& abandon) {
    if (!curl_) throw std::bad_alloc();
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_FORBID_REUSE, 1L);
    set(CURLOPT_QUICK_EXIT, 1L);  // Do not wait for a name lookup that hangs.
    set(CURLOPT_CONNECTTIMEOUT, timeout_seconds / 2);
    set(CURLOPT_TIMEOUT, timeout_seconds);
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_XFERINFODATA, &abandon);
    set(
        CURLOPT_XFERINFOFUNCTION, +[](void* flag, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
          return static_cast<const std::atomic<bool>*>(flag)->load() ? 1 : 0;
        });
    if (ca.empty()) return;
    curl_blob blob{const_cast<char*>(ca.data()), ca.size(), CURL_BLOB_COPY};
    set(CURLOPT_CAINFO_BLOB, &blob);
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  }

  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(curl_.get(), option, value);
  }

  /// At most once for each exchange.
  void set_list(CURLoption option, const std::vector<std::string>& items) {
    for (const std::string& item : items) {
      list_.reset(curl_slist_append(list_.release(), item.c_str()));
    }
    set(option, list_.get());
  }

  template <class Value>
  Value info(CURLINFO what) const {
    Value value{};
    curl_easy_getinfo(curl_.get(), what, &value);
    return value;
  }

  CURLcode perform() { return curl_easy_perform(curl_.get()); }

  /// libcurl's detailed messages quote the address, so only its fixed ones are used.
  std::string explain(CURLcode code) const {
    if (code == CURLE_PEER_FAILED_VERIFICATION) {
      return "the server's certificate is not trusted or is for another name: for a private "
             "authority, set ca";
    }
    if (code == CURLE_USE_SSL_FAILED) return "the server does not offer STARTTLS: check security";
    const auto system = static_cast<int>(info<long>(CURLINFO_OS_ERRNO));
    if (code != CURLE_COULDNT_CONNECT || system == 0) return curl_easy_strerror(code);
    return "cannot connect: " + std::generic_category().message(system);
  }

 private:
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> list_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{curl_easy_init(), curl_easy_cleanup};
};

std::size_t keep_answer(char* data, std::size_t, std::size_t size, void* target) {
  auto& answer = *static_cast<std::string*>(target);
  answer.append(data, std::min(size, max_answer_bytes - answer.size()));
  return size;
}

std::size_t feed_email(char* buffer, std::size_t size, std::size_t count, void* source) {
  auto& unsent = *static_cast<std::string_view*>(source);
  const std::size_t copied = unsent.copy(buffer, size * count);
  unsent.remove_prefix(copied);
  return copied;
}

/// libcurl hands an SMTP server's replies to the header callback. A passing refusal of one
/// recipient outranks a final one of another, since trying again may still help.
std::size_t keep_refusal(char* line, std::size_t, std::size_t size, void* target) {
  auto& kept = *static_cast<std::string*>(target);
  const std::string_view reply(line, size);
  if (reply.starts_with('4') || (reply.starts_with('5') && !kept.starts_with('4'))) kept = reply;
  return size;
}

Receipt transfer_post(const Channel& channel, const Message& message,
                      const std::atomic<bool>& abandon) {
  Post post = compose_post(channel, message, wall_now());
  post.headers.emplace_back("Expect:");
  std::string answer;
  Exchange exchange(post.url, channel.ca, abandon);
  exchange.set(CURLOPT_USERAGENT, "Rota/" ROTA_VERSION);
  exchange.set_list(CURLOPT_HTTPHEADER, post.headers);
  exchange.set(CURLOPT_POSTFIELDS, post.body.c_str());
  exchange.set(CURLOPT_WRITEFUNCTION, keep_answer);
  exchange.set(CURLOPT_WRITEDATA, &answer);
  if (const CURLcode code = exchange.perform(); code != CURLE_OK) {
    return {Receipt::Verdict::try_again, exchange.explain(code)};
  }
  Receipt receipt =
      judge_answer(channel, static_cast<int>(exchange.info<long>(CURLINFO_RESPONSE_CODE)), answer);
  const auto asked =
      std::clamp<curl_off_t>(exchange.info<curl_off_t>(CURLINFO_RETRY_AFTER), 0, 3600);
  receipt.retry_after = std::max<Duration>(receipt.retry_after, std::chrono::seconds(asked));
  return receipt;
}

std::string url_of(const Smtp& smtp) {
  const bool is_ipv6 = smtp.host.find(':') != std::string::npos;
  return fmt::format("{}://{}:{}", smtp.security == Security::tls ? "smtps" : "smtp",
                     is_ipv6 ? "[" + smtp.host + "]" : smtp.host, smtp.port);
}

Receipt transfer_email(const Channel& channel, const Message& message,
                       const std::atomic<bool>& abandon) {
  const Smtp& smtp = channel.smtp.value();
  const std::string email = compose_email(channel, message, wall_now());
  std::string_view unsent = email;
  std::string refusal;
  Exchange exchange(url_of(smtp), smtp.ca, abandon);
  if (smtp.security != Security::none) exchange.set(CURLOPT_USE_SSL, long{CURLUSESSL_ALL});
  if (!smtp.username.empty()) {
    exchange.set(CURLOPT_USERNAME, smtp.username.c_str());
    exchange.set(CURLOPT_PASSWORD, smtp.password.value_or("").c_str());
  }
  exchange.set(CURLOPT_SERVER_RESPONSE_TIMEOUT, timeout_seconds);
  exchange.set(CURLOPT_MAIL_FROM, smtp.from.c_str());
  exchange.set_list(CURLOPT_MAIL_RCPT, channel.to);
  // One address that no longer exists must not silence the others. The option is spelt so in 7.88.
  exchange.set(CURLOPT_MAIL_RCPT_ALLLOWFAILS, 1L);
  exchange.set(CURLOPT_UPLOAD, 1L);
  exchange.set(CURLOPT_READFUNCTION, feed_email);
  exchange.set(CURLOPT_READDATA, &unsent);
  exchange.set(CURLOPT_HEADERFUNCTION, keep_refusal);
  exchange.set(CURLOPT_HEADERDATA, &refusal);

  const CURLcode code = exchange.perform();
  const std::string said = without_secrets(channel, refusal);
  if (code == CURLE_OK) {
    return {Receipt::Verdict::delivered, said.empty() ? "" : "a recipient was refused: " + said};
  }
  // After one recipient is refused the exchange goes on, and may break off for another reason.
  const bool broke_off = code == CURLE_OPERATION_TIMEDOUT || code == CURLE_RECV_ERROR ||
                         code == CURLE_ABORTED_BY_CALLBACK;
  if (refusal.empty() || broke_off) return {Receipt::Verdict::try_again, exchange.explain(code)};
  return {refusal.front() == '5' ? Receipt::Verdict::rejected : Receipt::Verdict::try_again,
          "the server answered " + said};
}

}  // namespace

Receipt transfer(const Channel& channel, const Message& message, const std::atomic<bool>& abandon) {
  [[maybe_unused]] static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
  return channel.kind == Kind::email ? transfer_email(channel, message, abandon)
                                     : transfer_post(channel, message, abandon);
}

}  // namespace rota::alerts
