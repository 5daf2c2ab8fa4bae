#include "scheduler/runtime/forwarder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "common/http/client.hpp"
#include "common/log.hpp"
#include "common/text.hpp"
#include "scheduler/store/queries.hpp"

namespace rota {
namespace {

/// Marks a call as passed on: "SIGNATURE http ADDRESS".
constexpr std::string_view forwarded_header = "Rota-Forwarded";
constexpr Duration leader_poll_interval = 100ms;
constexpr Duration resend_interval = 40ms;
/// Longer than a takeover takes.
constexpr Duration longest_hold = 6s;
/// How long a former leader has to finish its answers.
constexpr Duration former_leader_grace = 500ms;

std::string sign_client(const std::string& secret, std::string_view client) {
  const std::string signature = hmac_sha256(secret, client);
  const std::vector<unsigned char> digest(signature.begin(), signature.end());
  return fmt::format("{:02x} {}", fmt::join(digest, ""), client);
}

/// Whether the scheduler that answered so has done nothing with the call.
bool refused_as_follower(const http::Response& response) {
  return response.status == static_cast<int>(Cause::unavailable) &&
         http::response_error(response).phrase().code == "not_leading";
}

Phrase nobody_leads() {
  return Phrase("no_leader_to_forward_to",
                "no scheduler leads at the moment; nothing was changed, so try again");
}

/// A call on its way through.
struct Passage {
  http::Request request;
  http::Responder responder;
  Tick give_up_at;
  http::Client::Cancel cancel;
  /// A response of known length is gathered here, and any other is streamed.
  std::string body;
  bool streaming = false;
  bool aborted = false;
};

}  // namespace

struct Forwarder::State : std::enable_shared_from_this<State> {
  State(Services& all, http::Handler here) : services(all), local(std::move(here)) {
    services.store.read([&](store::Connection& db) { secret = store::peer_secret(db); });
  }

  // On the watcher's thread

  void watch() {
    std::unique_lock lock(mutex);
    do {
      lock.unlock();
      look_for_leader();
      lock.lock();
    } while (!stop.wait_for(lock, leader_poll_interval, [&] { return stopping; }));
  }

  void look_for_leader() {
    std::string url;
    try {
      const std::optional<store::Leader> found =
          services.store.leads() ? std::nullopt : services.store.leader();
      if (found && !services.store.leads()) url = found->url;
    } catch (const Error&) {
      leader_known = false;  // The last one may still serve. The engine reports the failure.
      return;
    }
    if (url != announced_url) {
      services.loop.post([self = shared_from_this(), url] { self->follow(url); });
    }
    announced_url = url;
    leader_known = !url.empty();
    if (leader_known || services.store.leads()) lease_seen_at = read_clocks().steady;
  }

  // On the loop

  void follow(const std::string& url) {
    if (leader) {
      services.loop.after(former_leader_grace,
                          [self = shared_from_this(), former = leader->base_url()] {
                            self->cancel_calls_to(former);
                          });
    }
    leader.reset();
    no_leader = nobody_leads();
    try {
      if (!url.empty()) {
        leader = std::make_unique<http::Client>(
            services.loop, url,
            http::ClientOptions{.ca_file = services.options.ca_file, .connect_timeout = 1s});
      }
    } catch (const Error& error) {
      no_leader = Phrase("leader_url_unusable",
                         "the leader's --advertise-url cannot be used: {reason}; nothing was "
                         "changed, so try again",
                         error.what());
      log::error("the leader's --advertise-url cannot be used: {}", error.what());
    }
  }

  /// A frozen leader would leave them open for ever.
  void cancel_calls_to(const std::string& url) {
    if (leader && leader->base_url() == url) return;
    for (const auto& [passage, sent_to] : in_flight) {
      if (sent_to == url) passage->cancel();
    }
  }

  void attempt(const std::shared_ptr<Passage>& passage) {
    if (passage->aborted) return;
    if (services.engine.leading()) return serve_here(*passage);
    if (!leader) return hold(passage, no_leader);
    in_flight[passage.get()] = leader->base_url();
    passage->cancel =
        leader->send(call_for(passage), [self = shared_from_this(), passage](http::Reply reply) {
          self->in_flight.erase(passage.get());
          self->conclude(passage, std::move(reply));
        });
  }

  void serve_here(Passage& passage) const {
    try {
      local(std::move(passage.request), passage.responder);
    } catch (const Error& error) {
      passage.responder->send(http::problem_response(error));
    }
  }

  http::OutgoingRequest call_for(const std::shared_ptr<Passage>& passage) const {
    // A followed log may be silent for long, and a change of leader ends the call anyway.
    http::OutgoingRequest call{passage->request, 24h};
    const std::string client =
        fmt::format("{} {}", call.request.secure ? "https" : "http", call.request.peer);
    call.request.headers.emplace_back(forwarded_header, sign_client(secret, client));
    call.on_head = [passage](const http::Response& head) {
      passage->streaming = !head.header("Transfer-Encoding").empty();
      if (passage->streaming) passage->responder->begin_stream(head);
    };
    call.on_piece = [passage](std::string piece, std::function<void()> more) {
      if (passage->streaming) return passage->responder->write(std::move(piece), std::move(more));
      passage->body += piece;
      more();
    };
    return call;
  }

  void conclude(const std::shared_ptr<Passage>& passage, http::Reply reply) {
    if (passage->streaming) {
      // Otherwise dropping the responder cuts the stream, so the client knows that it is not whole.
      if (reply.answered()) passage->responder->end_stream();
      return;
    }
    reply.response.body = std::exchange(passage->body, {});
    if (reply.delivery == http::Reply::Delivery::not_sent) {
      hold(passage,
           Phrase("leader_unreachable",
                  "the leader is out of reach: {reason}; nothing was changed, so try again",
                  reply.failure));
    } else if (!reply.answered()) {
      refuse(*passage, Phrase("leader_lost_during_call",
                              "the leader was lost during the call, which may or may not "
                              "have taken effect: {reason}",
                              reply.failure));
    } else if (refused_as_follower(reply.response)) {
      hold(passage, Phrase("leader_answers_as_follower",
                           "no scheduler leads at the moment, or schedulers share an "
                           "--advertise-url; nothing was changed, so try again"));
    } else {
      passage->responder->send(std::move(reply.response));
    }
  }

  void hold(const std::shared_ptr<Passage>& passage, const Phrase& obstacle) {
    if (leaving) return passage->responder->send(http::problem_response(not_leading_error()));
    if (read_clocks().steady < passage->give_up_at) {
      return services.loop.after(resend_interval,
                                 [self = shared_from_this(), passage] { self->attempt(passage); });
    }
    const std::string failure = services.engine.status().storage_failure;
    if (failure.empty()) return refuse(*passage, obstacle);
    refuse(*passage, Phrase("no_leader_while_database_fails",
                            "{reason}; nothing was changed, so try again", failure));
  }

  static void refuse(const Passage& passage, const Phrase& why) {
    passage.responder->send(http::problem_response(Error(Cause::unavailable, why)));
  }

  Services& services;
  http::Handler local;
  std::string secret;
  std::atomic<bool> leader_known = false;
  /// The listener is closing, and would have to wait for any call that is held.
  std::atomic<bool> leaving = false;
  /// Calls are held from then, so that in a long outage they are refused at once.
  std::atomic<Tick> lease_seen_at = read_clocks().steady;

  std::unique_ptr<http::Client> leader;
  Phrase no_leader = nobody_leads();
  std::map<Passage*, std::string> in_flight;

  std::string announced_url;
  std::mutex mutex;
  std::condition_variable stop;
  bool stopping = false;
  std::thread watcher;
};

Forwarder::Forwarder(Services& services, http::Handler local)
    : state_(std::make_shared<State>(services, std::move(local))) {
  state_->watcher = std::thread([state = state_.get()] { state->watch(); });
}

Forwarder::~Forwarder() {
  {
    const std::lock_guard lock(state_->mutex);
    state_->stopping = true;
  }
  state_->stop.notify_all();
  state_->watcher.join();
  state_->leader.reset();  // While its loop exists, whatever still holds the state.
}

void Forwarder::forward(http::Request request, http::Responder responder) {
  // A call makes one hop at most. The scheduler that passed it on will try again.
  if (!request.header(forwarded_header).empty()) {
    return responder->send(http::problem_response(not_leading_error()));
  }
  const auto passage = std::make_shared<Passage>(Passage{
      std::move(request), std::move(responder), state_->lease_seen_at.load() + longest_hold});
  passage->responder->on_abort([weak = std::weak_ptr(passage)] {
    const auto open = weak.lock();
    if (!open) return;
    open->aborted = true;
    if (open->cancel) open->cancel();
  });
  state_->services.loop.post([state = state_, passage] { state->attempt(passage); });
}

void Forwarder::restore_client(http::Request& request) const {
  const std::string_view mark = request.header(forwarded_header);
  if (mark.empty()) return;
  const std::string_view client = mark.substr(mark.find(' ') + 1);
  if (!same_secret(mark, sign_client(state_->secret, client))) return;
  request.secure = client.starts_with("https ");
  request.peer = client.substr(client.find(' ') + 1);
}

void Forwarder::let_followers_leave() const {
  const bool shared = !state_->services.options.store.database.empty();
  if (shared) std::this_thread::sleep_for(4 * leader_poll_interval);
  state_->leaving = true;
}

bool Forwarder::ready() const { return state_->leader_known; }

}  // namespace rota
