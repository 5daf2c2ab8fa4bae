#include "scheduler/alerts/channel.hpp"

#include "tests/support/catch.hpp"
#include "tests/unit/alerts/samples.hpp"

namespace rota::alerts {
namespace {

std::string with_smtp(const std::string& members) {
  return R"({"name":"mail","kind":"email","to":["ops@example.com"],"smtp":{"from":"r@example.com",)" +
         members + "}}";
}

std::string written(const Channel& channel, Detail detail) {
  JsonWriter json;
  write_channel_fields(json.begin_object(), channel, detail);
  return json.end_object().take();
}

Channel edited(const Channel& stored, const std::string& json) {
  JsonDocument document;
  Channel channel = read_channel(document.parse(json));
  complete_secrets(channel, &stored);
  return channel;
}

}  // namespace

TEST_CASE("a bad channel is refused with its field") {
  const auto [json, complaint] = GENERATE(table<std::string, std::string>({
      {R"({"name":"a b","kind":"slack"})", "name: must be letters"},
      {R"({"name":"a","kind":"sms"})", "kind: must be one of email, webhook"},
      {R"({"name":"a","kind":"slack"})", "url: is required"},
      {R"({"name":"a","kind":"slack","url":"hooks.example/x"})", "url: must be a whole"},
      {R"({"name":"a","kind":"slack","url":"ftp://hooks.example/x"})", "url: must be a whole"},
      {R"({"name":"a","kind":"slack","url":"https://h.example/a\r\nb"})", "url: must be a whole"},
      {R"({"name":"a","kind":"slack","url":"https://h.example","secret":"s"})", "no signatures"},
      {R"({"name":"a","kind":"webhook","url":"https://h.example","secret":"whsec_!"})", "base64"},
      {R"({"name":"a","kind":"webhook","url":"https://h.example","ca":"ca.pem"})", "not a path"},
      {R"({"name":"a","kind":"email","to":[]})", "to: must list"},
      {R"({"name":"a","kind":"email","to":["a@b.c,d@e.f"]})", "to[0]: must be one plain"},
      {R"({"name":"a","kind":"email","to":["a@b.c\r\nBcc: d"]})", "to[0]: must be one plain"},
      {R"({"name":"smtp","kind":"email","to":["a@b.c"]})", "smtp: is required"},
      {with_smtp(R"("host":"mail.example:25")"), "smtp.host: must be a host name"},
      {with_smtp(R"("host":"mail.example","username":"u")"), "smtp.password: is required"},
      {with_smtp(R"("host":"mail.example","password":"p")"), "smtp.username: is required"},
  }));
  CHECK_THROWS_WITH(samples::channel(json), mentions(complaint));
}

TEST_CASE("a channel may be named in any script") {
  CHECK(samples::channel(R"({"name":"运维群","kind":"email","to":["a@b.c"]})").name == "运维群");
}

TEST_CASE("pasted white space is dropped") {
  const Channel channel = samples::channel(
      R"({"name":"a","kind":"feishu","url":" HTTPS://h.example/x\r\n","secret":"s\n"})");
  CHECK(channel.url == "HTTPS://h.example/x");
  CHECK(channel.secret == "s");
}

TEST_CASE("SMTP is encrypted by default, and the port and the security suggest each other") {
  const auto server = [](const std::string& more) {
    const Smtp smtp = samples::channel(with_smtp(R"("host":"m.example")" + more)).smtp.value();
    return std::pair(smtp.security, smtp.port);
  };
  CHECK(server("") == std::pair(Security::starttls, 587));
  CHECK(server(R"(,"port":465)") == std::pair(Security::tls, 465));
  CHECK(server(R"(,"security":"tls")") == std::pair(Security::tls, 465));
  CHECK(server(R"(,"security":"none")") == std::pair(Security::none, 25));
}

TEST_CASE("secrets are written only for the database, and outlast an edit of what was read") {
  const Channel stored = samples::channel(GENERATE(
      std::string(R"({"name":"a","kind":"feishu","url":"https://hush.example","secret":"hush"})"),
      with_smtp(R"("host":"m.example","username":"u","password":"hush")")));
  const std::string whole = written(stored, Detail::secrets);
  CHECK_THAT(whole, mentions("hush"));
  CHECK_THAT(written(stored, Detail::settings), !mentions("hush"));
  CHECK_THAT(written(stored, Detail::name), !mentions("example"));
  CHECK(written(samples::channel(whole), Detail::secrets) == whole);
  CHECK(written(edited(stored, written(stored, Detail::settings)), Detail::secrets) == whole);
}

TEST_CASE("a stored password does not follow a channel to another server") {
  const Channel stored =
      samples::channel(with_smtp(R"("host":"m.example","username":"u","password":"hush")"));
  const std::string change = GENERATE(as<std::string>(), R"("host":"other.example")",
                                      R"("host":"m.example","port":587,"security":"none")");
  CHECK_THROWS_WITH(edited(stored, with_smtp(change + R"(,"username":"u")")),
                    mentions("smtp.password"));
}

}  // namespace rota::alerts
