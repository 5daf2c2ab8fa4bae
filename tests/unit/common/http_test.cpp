#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <filesystem>
#include <future>
#include <list>
#include <thread>

#include "common/http/client.hpp"
#include "common/http/proxy.hpp"
#include "common/http/server.hpp"
#include "tests/support/catch.hpp"

namespace rota::http {
namespace {

void echo(const Request& request, const Responder& responder) {
  if (request.path == "/refuse") {
    throw Error(Cause::conflict, Phrase("taken", "is taken by {owner}", "ann"), "name");
  }
  if (request.path == "/drop") return;
  responder->send({200,
                   {{"X-Echo", std::string(request.parameter("q").value_or(""))}},
                   request.path + request.body});
}

struct TestSite {
  explicit TestSite(Handler handler = echo, ServerOptions options = {}) {
    options.listen = "127.0.0.1:0";
    server.emplace(loop, std::move(options), std::move(handler));
  }
  ~TestSite() { loop.stop(); }

  std::string port() const { return server->url().substr(server->url().rfind(':') + 1); }
  Reply fetch(Request request) { return Client(loop, server->url()).fetch({std::move(request)}); }

  Loop loop;
  std::optional<Server> server;
};

class RawClient {
 public:
  explicit RawClient(const TestSite& site) {
    const sockaddr_in address{AF_INET, htons(std::stoi(site.port())), {htonl(INADDR_LOOPBACK)}};
    REQUIRE(::connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
    const timeval patience{20, 0};
    ::setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  }
  ~RawClient() { ::close(socket_); }

  RawClient& send(const std::string& bytes) {
    CHECK(::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes));
    return *this;
  }

  void stop_sending() const { ::shutdown(socket_, SHUT_WR); }

  /// Reads up to `marker`, or else until the server closes.
  std::string receive(const std::string& marker = "never sent") const {
    std::string text;
    char byte = 0;
    while (!text.ends_with(marker) && ::recv(socket_, &byte, 1, 0) == 1) text += byte;
    return text;
  }

  /// How many bytes come before the server closes.
  std::size_t count_rest() const {
    std::vector<char> bytes(65536);
    std::size_t count = 0;
    for (ssize_t got = 0; (got = ::recv(socket_, bytes.data(), bytes.size(), 0)) > 0;) count += got;
    return count;
  }

 private:
  int socket_ = ::socket(AF_INET, SOCK_STREAM, 0);
};

template <class T>
T awaited(std::promise<T>& promise) {
  auto future = promise.get_future();
  REQUIRE(future.wait_for(20s) == std::future_status::ready);
  return future.get();
}

TEST_CASE("a target is decoded into segments and a query") {
  Request request{.target = "/groups/a%2Fb+c/?q=x+y%26z&ids[]=1&flag"};
  request.parse_target();
  CHECK(request.segments == std::vector<std::string>{"groups", "a/b+c"});
  CHECK(request.query == Fields{{"q", "x y&z"}, {"ids[]", "1"}, {"flag", ""}});
  CHECK(parse_form("a=" + url_encode("é +&=%"))[0].second == "é +&=%");
  CHECK_THROWS_WITH(parse_form("a=100%"), mentions("%25"));
  CHECK(Request{.headers = {{"authorization", "bearer  t"}}}.bearer_token() == "t");
}

TEST_CASE("requests and responses of any size make the round trip") {
  TestSite site(echo, {.body_limit = [](const Request&) { return 8 << 20; }});
  Client client(site.loop, site.server->url() + "/base/");
  for (const std::size_t size : {0, 10, 4096, 40000, 5 << 20, 1}) {
    const std::string body(size, 'x');
    const Reply reply = client.fetch({{.method = "POST", .target = "/a b", .body = body}});
    CHECK((reply.response.body == "/base/a b" + body));
  }
}

TEST_CASE("a handler's refusal or silence becomes a problem") {
  TestSite site;
  const Error error = response_error(site.fetch({.target = "/refuse"}).response);
  CHECK(error.cause() == Cause::conflict);
  CHECK(error.field() == "name");
  CHECK(error.message() == "is taken by ann");
  CHECK(error.phrase().code == "taken");
  CHECK(error.phrase().arguments == TextMap{{"owner", "ann"}});
  CHECK(site.fetch({.target = "/drop"}).response.status == 500);
}

TEST_CASE("a line break in a header's value starts no header") {
  const Response response = TestSite().fetch({.target = "/?q=a%0D%0AX-New:+1"}).response;
  CHECK(response.header("x-echo") == "a  X-New: 1");
  CHECK(response.header("X-New").empty());
}

TEST_CASE("pipelined, HEAD, chunked and 100-continue requests are served") {
  TestSite site;
  RawClient client(site);
  client.send("HEAD /one HTTP/1.1\r\n\r\nGET /two HTTP/1.1\r\n\r\n");
  CHECK_THAT(client.receive("/two"), mentions("Content-Length: 4\r\n\r\nHTTP/1.1 200"));
  client.send("POST /3 HTTP/1.1\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n");
  CHECK(client.receive("\r\n\r\n") == "HTTP/1.1 100 Continue\r\n\r\n");
  client.send("1\r\na\r\n2\r\nbc\r\n0\r\n\r\nGET /four HTTP/1.0\r\n\r\n");
  CHECK_THAT(client.receive(), mentions("/3abcHTTP/1.1 200") && mentions("/four"));
}

TEST_CASE("a target may be a whole URL, whose host replaces the Host header") {
  TestSite site([](const Request& request, const Responder& responder) {
    responder->send({.body = std::string(request.header("Host")) + " " + request.target});
  });
  const auto answer_to = [&](const std::string& target) {
    return RawClient(site).send("GET " + target + " HTTP/1.0\r\nHost: other\r\n\r\n").receive();
  };
  CHECK(answer_to("http://rota:81/a%20b?ids[]=1").ends_with("\nrota:81 /a%20b?ids[]=1"));
  CHECK(answer_to("HTTPS://rota?q=/").ends_with("\nrota /?q=/"));
  CHECK(answer_to("/a?u=http://rota/").ends_with("\nother /a?u=http://rota/"));
  for (const char* target : {"ftp://rota/", "http:///a", "rota", "*"}) {
    CHECK_THAT(answer_to(target), mentions("bad_request_path"));
  }
}

TEST_CASE("a response has one Date, the present, even if the handler passes on another") {
  TestSite site([](const Request&, const Responder& responder) {
    responder->send({.headers = {{"Date", "Sun, 06 Nov 1994 08:49:37 GMT"}}});
  });
  const std::time_t before = std::time(nullptr);
  const Response response = site.fetch({}).response;
  std::tm date{};
  REQUIRE(::strptime(std::string(response.header("Date")).c_str(), "%a, %d %b %Y %T GMT", &date) !=
          nullptr);
  CHECK(::timegm(&date) >= before);
  CHECK(::timegm(&date) <= std::time(nullptr));
  CHECK(std::ranges::count(response.headers, "Date", &Fields::value_type::first) == 1);
}

TEST_CASE("a stream is chunked, bare for HTTP/1.0, and only a head for HEAD") {
  TestSite site([](const Request&, const Responder& responder) {
    responder->begin_stream({});
    responder->write("one", {});
    responder->end_stream();
  });
  RawClient client(site);
  client.send("GET / HTTP/1.1\r\n\r\nGET / HTTP/1.0\r\n\r\n");
  CHECK_THAT(client.receive("0\r\n\r\n"), mentions("chunked\r\n\r\n3\r\none\r\n0\r\n\r\n"));
  CHECK(client.receive().ends_with("close\r\n\r\none"));
  CHECK(RawClient(site).send("HEAD / HTTP/1.1\r\n\r\n").receive().ends_with("chunked\r\n\r\n"));
}

TEST_CASE("a stream's head does not wait for its first piece") {
  std::promise<Responder> held;
  TestSite site([&](const Request&, const Responder& responder) {
    responder->begin_stream({});
    held.set_value(responder);
  });
  RawClient client(site);
  CHECK_THAT(client.send("GET / HTTP/1.1\r\n\r\n").receive("\r\n\r\n"), mentions("200 OK"));
  const Responder responder = awaited(held);
  responder->end_stream();
  CHECK(client.receive("\r\n\r\n") == "0\r\n\r\n");
}

TEST_CASE("a response over the client's limit is a failure") {
  TestSite site;
  Client client(site.loop, site.server->url(), {.max_response_bytes = 4});
  CHECK(client.fetch({{.target = "/123"}}).answered());
  CHECK_THAT(client.fetch({{.target = "/1234"}}).failure, mentions("over 4 bytes"));
}

TEST_CASE("no_proxy and loopback decide which hosts are reached directly") {
  ::setenv("https_proxy", "ann:p%40ss@proxy.test:3128", 1);
  ::setenv("no_proxy", "Corp.test, .inner.test,10.1.0.0/16,192.0.2.7,fd00::/8,", 1);
  for (const char* host : {"corp.test", "a.corp.test", "inner.test", "10.1.2.3", "192.0.2.7",
                           "fd00::1", "localhost", "127.0.0.2", "::1"}) {
    CHECK_FALSE(proxy_from_environment(host, true));
  }
  for (const char* host :
       {"notcorp.test", "corp.test.other", "10.2.0.1", "192.0.2.70", "fe00::1"}) {
    CHECK(proxy_from_environment(host, true));
  }
  const Proxy proxy = proxy_from_environment("rota.test", true).value();
  CHECK(proxy.host + " " + proxy.port == "proxy.test 3128");
  CHECK(proxy.authorization == "Basic YW5uOnBAc3M=");

  ::setenv("https_proxy", "socks5://ann:hidden@proxy.test", 1);
  CHECK_THROWS_WITH(proxy_from_environment("rota.test", true),
                    mentions("https_proxy") && !mentions("hidden"));
  ::setenv("no_proxy", "*", 1);
  CHECK_FALSE(proxy_from_environment("rota.test", true));
  ::unsetenv("https_proxy");
  ::unsetenv("no_proxy");
}

TEST_CASE("bad, huge and slow requests are refused with the cause") {
  TestSite site(echo, {.body_limit = [](const Request&) { return 100; },
                       .header_timeout = 300ms,
                       .body_timeout = 300ms});
  std::string many_headers;
  for (int i = 0; i < 9000; ++i) many_headers += "A: b\r\n";
  const std::string post = "POST / HTTP/1.1\r\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"400", "hello there\r\n\r\n"},
      {"400", "GET /%zz HTTP/1.1\r\n\r\n"},
      {"400", post + "Transfer-Encoding: gzip\r\n\r\n"},
      {"400", post + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"},
      {"431", "GET /" + std::string(100000, 'a')},
      {"431", post + many_headers + "\r\n"},
      {"413", post + "Content-Length: 8000000\r\n\r\n" + std::string(8000000, 'a')},
      {"413", post + "Transfer-Encoding: chunked\r\n\r\nfff\r\n" + std::string(200, 'a')},
      {"408", post},
      {"408", post + "Content-Length: 5\r\n\r\nab"}};
  for (const auto& [status, request] : cases) {
    CHECK_THAT(RawClient(site).send(request).receive(), mentions("HTTP/1.1 " + status) &&
                                                            mentions("application/problem+json") &&
                                                            mentions("\"code\":"));
  }
  CHECK(site.fetch({.method = "PUT", .body = std::string(9 << 20, 'a')}).response.status == 413);
}

TEST_CASE("bodies in flight are bounded, and small requests still pass") {
  std::promise<Responder> held;
  TestSite site(
      [&](const Request& request, const Responder& responder) {
        request.path == "/hold" ? held.set_value(responder) : echo(request, responder);
      },
      {.max_body_bytes_in_flight = 150000});
  const Request large{.method = "POST", .body = std::string(100000, 'a')};
  RawClient holder(site);
  holder.send("POST /hold HTTP/1.1\r\nContent-Length: 100000\r\n\r\n" + large.body);
  const Responder responder = awaited(held);
  CHECK(site.fetch(large).response.status == 429);
  CHECK(site.fetch({.method = "POST", .body = "small"}).response.status == 200);
  responder->send({.body = "done"});
  holder.receive("done");
  CHECK(site.fetch(large).response.status == 200);
}

TEST_CASE("unread responses are bounded, at the cost of the client that stopped first") {
  constexpr std::size_t size = 32 << 20;
  const bool streamed = GENERATE(false, true);
  const auto large = [streamed](const Request&, const Responder& responder) {
    if (!streamed) return responder->send({.body = std::string(size, 'x')});
    responder->begin_stream({});
    responder->write(std::string(size, 'x'), {});
    responder->end_stream();
  };
  TestSite site(large, {.max_unread_bytes = size * 3 / 2});
  const auto begin = [](RawClient& client) {
    client.send("GET / HTTP/1.1\r\nConnection: close\r\n\r\n").receive("xxxx");
  };
  RawClient first(site);
  RawClient second(site);
  RawClient third(site);
  begin(first);
  begin(second);
  CHECK(first.count_rest() < size - 4);
  CHECK(second.count_rest() >= size - 4);
  begin(third);
  CHECK(third.count_rest() >= size - 4);
}

TEST_CASE("a full server closes its quietest connection for a new one, and keeps held calls") {
  std::promise<Responder> held;
  const auto hold = [&](const Request& request, const Responder& responder) {
    request.path == "/hold" ? held.set_value(responder) : echo(request, responder);
  };
  TestSite site(hold, {.header_timeout = 10min, .max_connections = 3});
  RawClient holder(site);
  holder.send("GET /hold HTTP/1.1\r\n\r\n");
  const Responder responder = awaited(held);
  std::list<RawClient> idlers;
  for (int i = 0; i < 9; ++i) {
    RawClient& idler = idlers.emplace_back(site);
    if (i % 3 == 1) idler.send("GET /unfinished");
    if (i % 3 == 2) REQUIRE(idler.send("GET /in HTTP/1.1\r\n\r\n").receive("/in").ends_with("/in"));
  }
  CHECK(site.fetch({.target = "/new"}).response.body == "/new");
  CHECK_FALSE(responder->abandoned());
  responder->send({.body = "kept"});
  CHECK(holder.receive("kept").ends_with("kept"));
}

TEST_CASE("cancelling a held call aborts it on the server") {
  std::promise<Responder> held;
  std::promise<void> aborted;
  std::promise<void> aborted_earlier;
  std::promise<Reply> reply;
  TestSite site([&](const Request&, const Responder& responder) {
    responder->on_abort([&] { aborted.set_value(); });
    held.set_value(responder);
  });
  const auto cancel =
      Client(site.loop, site.server->url()).send({}, [&](const Reply& r) { reply.set_value(r); });
  const Responder responder = awaited(held);
  cancel();
  awaited(aborted);
  CHECK(awaited(reply).delivery == Reply::Delivery::unknown);
  responder->on_abort([&] { aborted_earlier.set_value(); });
  awaited(aborted_earlier);
}

TEST_CASE("a client that closes is noticed behind a request that it has pipelined") {
  std::promise<Responder> held;
  std::promise<void> aborted;
  TestSite site([&](const Request&, const Responder& responder) {
    responder->on_abort([&] { aborted.set_value(); });
    held.set_value(responder);
  });
  RawClient(site).send("GET /held HTTP/1.1\r\n\r\nGET /next HTTP/1.1\r\n\r\n");
  const Responder responder = awaited(held);
  awaited(aborted);
}

TEST_CASE("a client that leaves a silent stream is noticed") {
  std::promise<Responder> held;
  std::promise<void> aborted;
  TestSite site([&](const Request&, const Responder& responder) {
    responder->on_abort([&] { aborted.set_value(); });
    responder->begin_stream({});
    responder->write("one", {});
    held.set_value(responder);
  });
  RawClient(site).send("GET / HTTP/1.1\r\n\r\n").receive("one\r\n");
  const Responder responder = awaited(held);
  awaited(aborted);
}

TEST_CASE("a client that has closed only its sending side gets a prompt answer") {
  TestSite site;
  RawClient client(site);
  client.send("GET /one HTTP/1.1\r\n\r\nGET /two HTTP/1.1\r\n\r\n").stop_sending();
  CHECK_THAT(client.receive(), mentions("/one") && mentions("/two"));
}

TEST_CASE("a late call on a Responder does not reach the connection's next request") {
  Responder earlier;
  TestSite site([&](const Request& request, const Responder& responder) {
    if (const Responder late = std::exchange(earlier, responder)) late->send({.body = "late"});
    responder->send({.body = request.path});
  });
  RawClient client(site);
  client.send("GET /one HTTP/1.1\r\n\r\nGET /two HTTP/1.0\r\n\r\n");
  CHECK_THAT(client.receive(), mentions("/one") && mentions("/two") && !mentions("late"));
}

TEST_CASE("a trailer is not taken for a header, and one of any size gets an answer") {
  TestSite site([](const Request& request, const Responder& responder) {
    responder->send({.body = "[" + std::string(request.header("X-Late")) + "]"});
  });
  const auto answer_to = [&](std::size_t size) {
    return RawClient(site)
        .send(
            "POST / HTTP/1.1\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n"
            "0\r\nX-Late: " +
            std::string(size, 'a') + "\r\n\r\n")
        .receive();
  };
  CHECK(answer_to(1).ends_with("[]"));
  CHECK_THAT(answer_to(70000), mentions("HTTP/1.1 400"));
}

TEST_CASE("a stream arrives piece by piece, and a dropped one is not taken for complete") {
  const bool ended = GENERATE(true, false);
  TestSite site([&](const Request&, const Responder& responder) {
    responder->begin_stream({});
    responder->write("", {});
    responder->write("one", [=] {
      responder->write("two", [=] {
        if (ended) responder->end_stream();
      });
    });
  });
  std::string text;
  const Reply reply = Client(site.loop, site.server->url())
                          .fetch({.on_head = [&](const Response&) { text += "head:"; },
                                  .on_piece =
                                      [&](const std::string& piece, const auto& more) {
                                        text += piece;
                                        more();
                                      }});
  CHECK(text == "head:onetwo");
  CHECK(reply.answered() == ended);
}

TEST_CASE("a refusal that comes after a stream has begun cuts the stream") {
  TestSite site([](const Request&, const Responder& responder) {
    responder->begin_stream({});
    responder->write("one", [=] { responder->send({.status = 503}); });
  });
  CHECK_THAT(site.fetch({}).failure, mentions("closed the connection"));
}

TEST_CASE("the client tells a request that was not sent from one that may have arrived") {
  std::vector<Responder> held;
  Loop loop;
  TestSite site([&](const Request& request, const Responder& responder) {
    request.path == "/hold" ? held.push_back(responder) : echo(request, responder);
  });
  Client client(loop, site.server->url());
  const Reply late = client.fetch({{.target = "/hold"}, 50ms});
  CHECK(late.delivery == Reply::Delivery::unknown);
  CHECK_THAT(late.failure, mentions("timed out after 50ms"));

  // The server closes the pooled connection while the client's thread is too busy to notice.
  REQUIRE(client.fetch({}).answered());
  std::promise<Reply> reply;
  loop.post([&] {
    site.server.reset();
    client.send({}, [&](const Reply& result) { reply.set_value(result); });
  });
  const Reply refused = awaited(reply);
  CHECK(refused.delivery == Reply::Delivery::not_sent);
  CHECK_THAT(refused.failure, mentions("refused"));
}

TEST_CASE("a server listens on a name, or on an IPv4 address") {
  Loop loop;
  for (const char* listen : {"localhost:0", "127.0.0.1:0"}) {
    const Server server(loop, {.listen = listen}, echo);
    CHECK(server.url().starts_with("http://127.0.0.1:"));
    CHECK(Client(loop, server.url()).fetch({}).answered());
  }
}

TEST_CASE("unusable addresses are named") {
  TestSite site;
  for (const char* url : {"localhost:80", "ftp://a", "http://", "http://a:99999", "http://a/?b"}) {
    CHECK_THROWS_WITH(Client(site.loop, url), mentions(url));
  }
  for (const std::string& listen :
       std::vector<std::string>{"8080", "127.0.0.1:70000", "127.0.0.1:" + site.port()}) {
    CHECK_THROWS_WITH(Server(site.loop, {.listen = listen}, echo), mentions(listen));
  }
  CHECK_THROWS_WITH(Server(site.loop, {.tls_certificate = "/no.pem", .tls_key = "/no.key"}, echo),
                    mentions("/no.pem"));
}

TEST_CASE("TLS verifies the certificate and the host name") {
  const std::string stem =
      std::filesystem::temp_directory_path() / ("rota-tls-" + std::to_string(::getpid()));
  const std::string certificate = stem + ".pem";
  const std::string key = stem + ".key";
  const std::string command =
      "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
      "-addext subjectAltName=DNS:localhost 2>/dev/null -out " +
      certificate + " -keyout " + key;
  REQUIRE(std::system(command.c_str()) == 0);
  TestSite site(echo, {.tls_certificate = certificate, .tls_key = key});
  const std::string by_name = "https://localhost:" + site.port();

  Client trusting(site.loop, by_name, {.ca_file = certificate});
  const std::string body(300000, 'x');
  CHECK((trusting.fetch({{.method = "POST", .body = body}}).response.body == "/" + body));
  CHECK(trusting.fetch({}).response.body == "/");

  const Reply untrusted = Client(site.loop, by_name).fetch({});
  CHECK(untrusted.delivery == Reply::Delivery::not_sent);
  CHECK_THAT(untrusted.failure, mentions("not trusted"));
  CHECK_THAT(Client(site.loop, site.server->url(), {.ca_file = certificate}).fetch({}).failure,
             mentions("mismatch"));
  std::filesystem::remove(certificate);
  std::filesystem::remove(key);
}

}  // namespace
}  // namespace rota::http
