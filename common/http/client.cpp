#include "common/http/client.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/url/parse.hpp>
#include <charconv>
#include <future>

#include "common/http/connection.hpp"
#include "common/http/wire.hpp"

namespace rota::http {

namespace {

bool is_port(std::string_view digits) {
  std::uint16_t port = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), port);
  return port != 0;
}

}  // namespace

class Channel;

/// The server that a client calls, and the idle connections to it.
struct Origin {
  Loop& loop;
  ClientOptions options;
  std::string base_url;
  std::string host;
  std::string port;
  std::string authority;
  std::string path_prefix;
  std::shared_ptr<TlsContext> tls;
  /// The most recently used comes last.
  std::vector<Channel*> idle;
  bool client_destroyed = false;
};

struct OpenCall {
  Loop& loop;
  OutgoingRequest call;
  std::function<void(Reply)> done;
  Channel* channel = nullptr;
};

/// The client's end of one connection. It keeps reading while idle, to see the server close.
class Channel final : public Connection {
 public:
  explicit Channel(std::shared_ptr<Origin> origin)
      : Connection(origin->loop, origin->tls), origin_(std::move(origin)) {}

  static void start(const std::shared_ptr<Origin>& origin, std::shared_ptr<OpenCall> call) {
    while (!origin->idle.empty()) {
      Channel& channel = *origin->idle.back();
      origin->idle.pop_back();
      if (channel.is_quiet()) {
        channel.take(std::move(call));
        return channel.send_request();
      }
      channel.close();
    }
    const auto channel = std::make_shared<Channel>(origin);
    channel->expire_after(std::min(origin->options.connect_timeout, call->call.timeout));
    channel->take(std::move(call));
    channel->connect(origin->host, origin->port);
  }

  /// From any thread: runs `action` on the loop, if the call is still in progress by then.
  static void on_channel(const std::weak_ptr<OpenCall>& weak, void (*action)(Channel&)) {
    std::shared_ptr<OpenCall> call = weak.lock();
    if (!call) return;
    Loop& loop = call->loop;
    loop.post([call = std::move(call), action] {
      if (call->channel != nullptr) action(*call->channel);
    });
  }

  void fail(const std::string& why) {
    const auto keep = shared_from_this();
    const auto call = release();
    close();
    if (!call) return;
    call->done({sent_ ? Reply::Delivery::unknown : Reply::Delivery::not_sent,
                {},
                fmt::format("{} {}: {}", sent_ ? "no answer from" : "cannot connect to",
                            origin_->authority, why)});
  }

 private:
  void take(std::shared_ptr<OpenCall> call) {
    call_ = std::move(call);
    call_->channel = this;
    started_ = read_clocks().steady;
    sent_ = paused_ = false;
  }

  std::shared_ptr<OpenCall> release() {
    if (call_) call_->channel = nullptr;
    return std::move(call_);
  }

  void on_ready() override { send_request(); }

  void send_request() {
    Request& request = call_->call.request;
    std::string head;
    head.reserve(512 + std::min<std::size_t>(request.body.size(), 32768));
    head.append(request.method).append(" ").append(origin_->path_prefix);
    for (const char c : request.target) {
      const auto byte = static_cast<unsigned char>(c);
      byte > ' ' && byte < 127 ? head += c : head += url_encode({&c, 1});
    }
    head.append(" HTTP/1.1\r\n");
    if (request.header("Host").empty()) {
      head.append("Host: ").append(origin_->authority).append("\r\n");
    }
    append_headers(head, request.headers);
    if (!request.body.empty() || (request.method != "GET" && request.method != "HEAD")) {
      head.append("Content-Length: ").append(std::to_string(request.body.size())).append("\r\n");
    }
    head.append("\r\n");
    sent_ = true;
    await_response();
    expire_after(started_ + call_->call.timeout - read_clocks().steady);
    write_message(std::move(head), std::move(request.body));
    read();
  }

  void await_response() {
    response_ = {};
    parser_.expect(response_, call_->call.request.method != "HEAD");
  }

  void on_input() override {
    if (!call_) return close();
    Parser::Step step = parser_.feed(input());
    while (step == Parser::Step::head) {
      if (response_.status < 200) {
        await_response();
      } else if (call_->call.on_head) {
        call_->call.on_head(response_);
      }
      step = parser_.feed(input());
    }
    if (step == Parser::Step::malformed) return fail("it does not speak HTTP: " + parser_.fault());
    if (step == Parser::Step::head_too_large) return fail("its headers are too large");
    if (response_.body.size() > origin_->options.max_response_bytes) {
      return fail(fmt::format("its body is over {} bytes", origin_->options.max_response_bytes));
    }
    if (call_->call.on_piece && !response_.body.empty()) hand_over_piece();
    if (step == Parser::Step::complete) return complete(parser_.keep_alive());
    if (!paused_) read();
  }

  void hand_over_piece() {
    paused_ = true;
    never_expire();
    call_->call.on_piece(std::exchange(response_.body, {}), [weak = std::weak_ptr(call_)] {
      on_channel(weak, [](Channel& channel) { channel.resume(); });
    });
  }

  void resume() {
    paused_ = false;
    expire_after(call_->call.timeout);
    read();
  }

  void complete(bool keep_alive) {
    const auto call = release();
    Reply reply{Reply::Delivery::answered, std::move(response_)};
    if (keep_alive && !is_writing() && input().empty() && !origin_->client_destroyed) {
      origin_->idle.push_back(this);
      expire_after(origin_->options.max_idle);
      read();
    } else {
      close();
    }
    call->done(std::move(reply));
  }

  void on_end(const std::string& failure) override {
    if (call_ && sent_ && failure.empty() && parser_.finish()) return complete(false);
    fail(failure.empty() ? "it closed the connection" : failure);
  }

  void on_deadline() override {
    if (!call_) return close();
    const Duration limit = sent_ ? call_->call.timeout : origin_->options.connect_timeout;
    fail("timed out after " + format_duration(std::min(limit, call_->call.timeout)));
  }

  void on_closed() override { std::erase(origin_->idle, this); }

  std::shared_ptr<Origin> origin_;
  std::shared_ptr<OpenCall> call_;
  Parser parser_;
  Response response_;
  Tick started_;
  bool sent_ = false;
  bool paused_ = false;
};

struct Client::State : Origin {};

Client::Client(Loop& loop, std::string_view base_url, ClientOptions options) {
  using boost::urls::scheme;
  const auto url = boost::urls::parse_uri(base_url);
  const bool secure = url && url->scheme_id() == scheme::https;
  if (url && url->has_userinfo()) {
    throw Error(Cause::invalid, "the URL must not contain a user name or password");
  }
  if (!url || (!secure && url->scheme_id() != scheme::http) || url->encoded_host().empty() ||
      url->has_query() || url->has_fragment() || (url->has_port() && !is_port(url->port()))) {
    throw Error(
        Cause::invalid,
        fmt::format("\"{}\" is not a URL such as http://HOST:PORT or https://HOST", base_url));
  }
  auto origin = std::make_shared<State>(State{{loop, std::move(options)}});
  origin->base_url = base_url;
  origin->host = url->host_address();
  origin->port = url->has_port() ? std::to_string(url->port_number()) : secure ? "443" : "80";
  origin->authority = std::string(url->encoded_host_and_port());
  origin->path_prefix = std::string(url->encoded_path());
  while (origin->path_prefix.ends_with('/')) origin->path_prefix.pop_back();
  if (secure) origin->tls = client_tls(origin->options.ca_file);
  state_ = std::move(origin);
}

Client::~Client() {
  state_->loop.post([origin = state_] {
    origin->client_destroyed = true;
    while (!origin->idle.empty()) origin->idle.back()->close();
  });
}

Client::Cancel Client::send(OutgoingRequest call, std::function<void(Reply)> done) {
  Loop& loop = state_->loop;
  auto open = std::make_shared<OpenCall>(OpenCall{loop, std::move(call), std::move(done)});
  Cancel cancel = [weak = std::weak_ptr(open)] {
    Channel::on_channel(weak, [](Channel& channel) { channel.fail("the call was cancelled"); });
  };
  if (loop.is_current()) {
    Channel::start(state_, std::move(open));
  } else {
    loop.post([origin = state_, open = std::move(open)] { Channel::start(origin, open); });
  }
  return cancel;
}

Reply Client::fetch(OutgoingRequest call) {
  const auto promise = std::make_shared<std::promise<Reply>>();
  std::future<Reply> reply = promise->get_future();
  send(std::move(call), [promise](Reply result) { promise->set_value(std::move(result)); });
  while (reply.wait_for(100ms) != std::future_status::ready) {
    if (state_->loop.stopped()) return {Reply::Delivery::unknown, {}, "shutting down"};
  }
  return reply.get();
}

const std::string& Client::base_url() const { return state_->base_url; }

}  // namespace rota::http
