#include "scheduler/alerts/transfer.hpp"

#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <new>
#include <optional>
#include <system_error>
#include <utility>

namespace rota::alerts {
namespace {

struct Timeouts {
  std::chrono::seconds connect;
  std::chrono::seconds whole;
};

constexpr Timeouts post_timeouts{10s, 1min};
// RFC 5321, 4.5.3.2, allows 5 minutes for the greeting, which libcurl counts as connecting, and 10
// for the confirmation. Servers stall on purpose, and scan a message before they confirm it.
constexpr Timeouts email_timeouts{5min, 30min};
constexpr std::chrono::seconds email_reply_timeout = 10min;
/// For the answer to QUIT, which changes nothing.
constexpr Duration farewell_timeout = 2s;
/// The next try may well be a second copy, so it is not hurried.
constexpr Duration pause_when_unconfirmed = 5min;
/// Left to itself, libcurl prefers GSSAPI for a name such as user@domain, and has no ticket for it.
constexpr const char* logins_by_password =
    "AUTH=PLAIN;AUTH=LOGIN;AUTH=CRAM-MD5;AUTH=DIGEST-MD5;AUTH=NTLM";
constexpr std::size_t max_answer_bytes = 16 << 10;

/// One libcurl transfer on a connection of its own.
class Exchange {
 public:
  Exchange(const std::string& url, const std::string& ca, Timeouts timeouts,
           std::function<bool()> abandon)
      : abandon_(std::move(abandon)) {
    if (!curl_) throw std::bad_alloc();
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_FORBID_REUSE, 1L);
    set(CURLOPT_QUICK_EXIT, 1L);  // Do not wait for a name lookup that hangs.
    set(CURLOPT_CONNECTTIMEOUT, static_cast<long>(timeouts.connect.count()));
    set(CURLOPT_TIMEOUT, static_cast<long>(timeouts.whole.count()));
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_XFERINFODATA, &abandon_);
    set(
        CURLOPT_XFERINFOFUNCTION, +[](void* ask, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
          return (*static_cast<std::function<bool()>*>(ask))() ? 1 : 0;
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
    if (code == CURLE_LOGIN_DENIED) return "the server offers no login by password";
    if (code == CURLE_ABORTED_BY_CALLBACK) return "the server did not answer in time";
    const auto system = static_cast<int>(info<long>(CURLINFO_OS_ERRNO));
    if (code != CURLE_COULDNT_CONNECT || system == 0) return curl_easy_strerror(code);
    return "cannot connect: " + std::generic_category().message(system);
  }

 private:
  std::function<bool()> abandon_;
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

/// How far an email has got, by the server's replies.
struct Dialogue {
  void hear(std::string_view reply) {
    // A passing refusal of one recipient outranks a final one of another, since trying again may
    // still help. What the server says of the message itself outranks both.
    if (verdict_at) return;
    if (handed_over) verdict_at = read_clocks().steady;
    confirmed = handed_over && reply.starts_with('2');
    handed_over |= reply.starts_with("354");
    const bool outranks = handed_over || !refusal.starts_with('4');
    if (reply.starts_with('4') || (reply.starts_with('5') && outranks)) refusal = reply;
  }

  std::string refusal;
  /// The server has asked for the message, and may have all of it.
  bool handed_over = false;
  std::optional<Tick> verdict_at;
  bool confirmed = false;
};

/// libcurl hands an SMTP server's replies to the header callback, a line at a time.
std::size_t hear_reply(char* line, std::size_t, std::size_t size, void* dialogue) {
  const bool is_continued = size > 3 && line[3] == '-';
  auto& heard = *static_cast<Dialogue*>(dialogue);
  if (!is_continued) heard.hear({line, size});
  return size;
}

Receipt transfer_post(const Channel& channel, const Message& message, const Patience& patience) {
  Post post = compose_post(channel, message, wall_now());
  post.headers.emplace_back("Expect:");
  std::string answer;
  Exchange exchange(post.url, channel.ca, post_timeouts, patience.exhausted);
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

Receipt transfer_email(const Channel& channel, const Message& message, const Patience& patience) {
  const Smtp& smtp = channel.smtp.value();
  const std::string email = compose_email(channel, message, wall_now());
  std::string_view unsent = email;
  Dialogue dialogue;
  Exchange exchange(url_of(smtp), smtp.ca, email_timeouts, [&] {
    if (dialogue.verdict_at && read_clocks().steady > *dialogue.verdict_at + farewell_timeout) {
      return true;
    }
    return patience.exhausted() || (!dialogue.handed_over && patience.outdated());
  });
  if (smtp.security != Security::none) exchange.set(CURLOPT_USE_SSL, long{CURLUSESSL_ALL});
  if (!smtp.username.empty()) {
    exchange.set(CURLOPT_USERNAME, smtp.username.c_str());
    exchange.set(CURLOPT_PASSWORD, smtp.password.value_or("").c_str());
    exchange.set(CURLOPT_LOGIN_OPTIONS, logins_by_password);
  }
  exchange.set(CURLOPT_SERVER_RESPONSE_TIMEOUT, static_cast<long>(email_reply_timeout.count()));
  exchange.set(CURLOPT_MAIL_FROM, smtp.from.c_str());
  exchange.set_list(CURLOPT_MAIL_RCPT, channel.to);
  // One address that no longer exists must not silence the others. The option is spelt so in 7.88.
  exchange.set(CURLOPT_MAIL_RCPT_ALLLOWFAILS, 1L);
  exchange.set(CURLOPT_UPLOAD, 1L);
  exchange.set(CURLOPT_READFUNCTION, feed_email);
  exchange.set(CURLOPT_READDATA, &unsent);
  exchange.set(CURLOPT_HEADERFUNCTION, hear_reply);
  exchange.set(CURLOPT_HEADERDATA, &dialogue);

  const CURLcode code = exchange.perform();
  const std::string& refusal = dialogue.refusal;
  const std::string said = without_secrets(channel, refusal);
  if (dialogue.confirmed) {
    return {Receipt::Verdict::delivered, said.empty() ? "" : "a recipient was refused: " + said};
  }
  if (dialogue.handed_over && !dialogue.verdict_at) {
    const bool is_test = message.notices.empty();
    return {Receipt::Verdict::try_again,
            "the server did not confirm the message, which may have arrived",
            is_test ? Duration{} : pause_when_unconfirmed};
  }
  // After one recipient is refused the exchange goes on, and may break off for another reason.
  const bool broke_off = code == CURLE_OPERATION_TIMEDOUT || code == CURLE_RECV_ERROR ||
                         code == CURLE_ABORTED_BY_CALLBACK;
  if (refusal.empty() || broke_off) return {Receipt::Verdict::try_again, exchange.explain(code)};
  return {refusal.front() == '5' ? Receipt::Verdict::rejected : Receipt::Verdict::try_again,
          "the server answered " + said};
}

}  // namespace

Receipt transfer(const Channel& channel, const Message& message, const Patience& patience) {
  [[maybe_unused]] static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
  return channel.kind == Kind::email ? transfer_email(channel, message, patience)
                                     : transfer_post(channel, message, patience);
}

}  // namespace rota::alerts
