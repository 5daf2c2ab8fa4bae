#include "scheduler/alerts/payload.hpp"

#include <algorithm>

#include "scheduler/alerts/signature.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/alerts/samples.hpp"

namespace rota::alerts {

using Verdict = Receipt::Verdict;

TEST_CASE("a webhook is signed as in the example of the Standard Webhooks libraries") {
  CHECK(sign_webhook("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "msg_p5jXN8AQM9LWM0D4loKWxJek",
                     1614265330, R"({"test": 2432232314})") ==
        "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");
  CHECK(webhook_key("whsec_YWJjZA==") == "abcd");
  CHECK(webhook_key("whsec_YWJjZGU=") == "abcde");
  CHECK(webhook_key("any text") == "any text");
}

// The next two signatures come from Python's hmac module, used as each service's guide does.

TEST_CASE("DingTalk gets its signature in the query, with milliseconds") {
  const Channel channel = samples::hook(Kind::dingtalk, "SECexample");
  const Post post = compose_post(channel, samples::failures(1), samples::now);
  CHECK(post.url == *channel.url +
                        "&timestamp=1700000000123"
                        "&sign=YqxYQSbw7X%2BeypxVB%2Bwl1MVPUQpMNsNSQcVcGAXq5ek%3D");
  CHECK(post.body.starts_with(R"({"msgtype":"text","text":{"content":"[Rota] billing/report)"));
  CHECK(compose_post(samples::hook(Kind::dingtalk), {}, samples::now).url == channel.url);
}

TEST_CASE("Feishu gets its signature in the body, with seconds") {
  const Post post = compose_post(samples::hook(Kind::feishu, "SECexample"), {}, samples::now);
  CHECK(post.body.starts_with(
      R"({"timestamp":"1700000000","sign":"giaCP81WKcKmxS0uSLlrqVVwRIDJGES6GpFgEr4g4C4=",)"
      R"("msg_type":"post","content":{"post":{"en_us":{"content":[[{"tag":"text","text":"[Rota])"));
}

TEST_CASE("names and output mention nobody in a chat") {
  const std::string text = R"(<!channel> <@U1> <at user_id="all">x</at> @all &amp;)";
  const Message message = samples::failures(GENERATE(1, 3), text, text);
  const std::string slack = compose_post(samples::hook(Kind::slack), message, samples::now).body;
  CHECK_THAT(slack, !mentions("<") && mentions("&lt;!channel&gt;") && mentions("&amp;amp;"));
  CHECK_THAT(slack, mentions(R"("mrkdwn":false)"));
  for (const Kind kind : {Kind::dingtalk, Kind::feishu, Kind::wecom}) {
    CHECK_THAT(compose_post(samples::hook(kind), message, samples::now).body,
               mentions("user_id") && !mentions("<@") && !mentions("<at") && !mentions("@all"));
  }
}

TEST_CASE("the longest messages stay within each service's limit") {
  const std::string piece = GENERATE(as<std::string>(), "<", "\"", "汉", "\xff");
  std::string line;
  while (line.size() < 1000) line += piece;
  std::string log;
  for (int i = 0; i < 20; ++i) log += line + "\n";
  const Message message = samples::failures(GENERATE(1, 10'000), line, log);
  const auto body = [&](Kind kind) {
    return compose_post(samples::hook(kind), message, samples::now).body;
  };

  JsonDocument document;
  const std::string wecom = document.parse(body(Kind::wecom)).at("text").at("content").text();
  CHECK(wecom.size() <= 2048);
  CHECK_THAT(wecom, mentions("[Rota]") && mentions("https://rota.example/#/"));
  CHECK(document.parse(body(Kind::slack)).at("text").view().size() <= 4000);
  CHECK(body(Kind::dingtalk).size() < 20'000);
  CHECK(body(Kind::feishu).size() < 20'000);
}

TEST_CASE("answers are judged by their body where a service reports failure in it") {
  const auto [kind, status, body, verdict] = GENERATE(table<Kind, int, std::string, Verdict>({
      {Kind::webhook, 204, "", Verdict::delivered},
      {Kind::webhook, 302, "", Verdict::rejected},
      {Kind::webhook, 404, "", Verdict::rejected},
      {Kind::webhook, 429, "", Verdict::try_again},
      {Kind::webhook, 500, "", Verdict::try_again},
      {Kind::slack, 200, "ok", Verdict::delivered},
      {Kind::slack, 410, "channel_is_archived", Verdict::rejected},
      {Kind::dingtalk, 200, R"({"errcode":0,"errmsg":"ok"})", Verdict::delivered},
      {Kind::dingtalk, 200, R"({"errcode":310000,"errmsg":"sign not match"})", Verdict::rejected},
      {Kind::dingtalk, 200, R"({"errcode":130101,"errmsg":"send too fast"})", Verdict::try_again},
      {Kind::dingtalk, 200, R"({"errcode":660026})", Verdict::try_again},
      {Kind::dingtalk, 200, R"({"errcode":7,"errmsg":"发送速度太快而限流"})", Verdict::try_again},
      {Kind::wecom, 200, R"({"errcode":7,"errmsg":"api freq out of limit"})", Verdict::try_again},
      {Kind::feishu, 400, R"({"code":7,"msg":"triggers the frequency limit"})", Verdict::try_again},
      {Kind::feishu, 200, R"({"code":2200,"msg":"Internal Error"})", Verdict::try_again},
      {Kind::dingtalk, 200, "<html>Sign in to the proxy</html>", Verdict::rejected},
      {Kind::dingtalk, 502, R"({"errcode":0})", Verdict::try_again},
      {Kind::wecom, 200, R"({"errcode":-1,"errmsg":"system busy"})", Verdict::try_again},
      {Kind::wecom, 200, R"({"errcode":45009,"errmsg":"api freq out of limit"})",
       Verdict::try_again},
      {Kind::wecom, 200, R"({"errcode":93000,"errmsg":"invalid webhook url"})", Verdict::rejected},
      {Kind::feishu, 200, R"({"code":0,"msg":"success"})", Verdict::delivered},
      {Kind::feishu, 200, R"({"code":19021,"msg":"sign match fail"})", Verdict::rejected},
      {Kind::feishu, 200, R"({"code":11232,"msg":"frequency limited"})", Verdict::try_again},
      {Kind::feishu, 400, R"({"code":9499,"msg":"Bad Request"})", Verdict::rejected},
      {Kind::feishu, 400, R"({"code":9499,"msg":"too many request"})", Verdict::try_again},
  }));
  CAPTURE(status, body);
  const Receipt receipt = judge_answer(samples::hook(kind), status, body);
  CHECK(receipt.verdict == verdict);
  CHECK(receipt.error.empty() == (verdict == Verdict::delivered));
}

TEST_CASE("a service that says too fast is left alone, whatever the status") {
  const int status = GENERATE(200, 400, 429);
  const std::string body = R"({"errcode":660026,"errmsg":"sending too many messages per minute"})";
  CHECK(judge_answer(samples::hook(Kind::dingtalk), status, body).retry_after == 10min);
}

TEST_CASE("an error does not repeat a secret that the server echoes") {
  const std::string echo = R"({"errcode":1,"errmsg":"bad access_token 0123456789abcdef or SECx"})";
  CHECK(judge_answer(samples::hook(Kind::dingtalk, "SECx"), 200, echo).error ==
        "error 1: bad access_token *** or ***");
  CHECK(judge_answer(samples::hook(Kind::webhook), 404, echo).error == "HTTP 404");
  const Channel mail{.smtp = Smtp{.username = "u", .password = "hush"}};
  CHECK(without_secrets(mail, "535 hush aHVzaA== AHUAaHVzaA==\r\n") == "535 *** *** ***");
}

TEST_CASE("a job's name cannot add a header to an email") {
  const Channel channel{.to = {"a@example.com", "b@example.com"},
                        .smtp = Smtp{.from = "rota@example.com"}};
  const auto email = [&](const std::string& name) {
    return compose_email(channel, samples::failures(1, name), samples::now);
  };
  CHECK(email("x\r\nBcc: c@example.com")
            .starts_with("Date: Tue, 14 Nov 2023 22:13:20 +0000\r\n"
                         "From: Rota <rota@example.com>\r\n"
                         "To: a@example.com,\r\n b@example.com\r\n"
                         "Subject: [Rota] billing/x  Bcc: c@example.com failed\r\n"
                         "Message-ID: <rota-1@example.com>\r\n"));
  CHECK_THAT(email("=?UTF-8?Q?=0A?="), !mentions("?Q?"));
  const std::string chinese = email("夜间报表");
  CHECK(std::all_of(chinese.begin(), chinese.end(), [](unsigned char c) { return c < 0x80; }));
}

}  // namespace rota::alerts
