#include "scheduler/server/executor_endpoints.hpp"

#include "scheduler/api/output_stream.hpp"

#include "common/log.hpp"
#include "common/phrases.hpp"
#include "scheduler/store/queries.hpp"

namespace rota {
namespace {

// With the engine's 250 ms between rounds, a heartbeat is answered within 2 s.
constexpr Duration heartbeat_hold = 1500ms;
constexpr std::size_t max_starts_per_answer = 8192;
// A larger answer is not encoded on the core's thread, and a group has only so many at once.
constexpr std::size_t quick_answer_bytes = 32 << 10;
constexpr std::size_t most_bytes_being_encoded = 8 << 20;
// A larger message is not read on the network thread. A byte of a heartbeat costs the most.
constexpr std::size_t quick_heartbeat_bytes = 32 << 10;
constexpr std::size_t quick_report_bytes = 256 << 10;

void require_group_token(const Scheduler& core, const std::string& name, const std::string& token) {
  const Group* group = core.find_group(name);
  if (group == nullptr) {
    throw Error(Cause::unauthenticated,
                Phrase("executor_group_unknown",
                       "there is no group \"{group}\"; create it, or correct --group", name));
  }
  if (!group->accepts(token, core.now().wall)) {
    throw Error(
        Cause::unauthenticated,
        Phrase("wrong_group_token", "the token is not the executor token of group {group}", name));
  }
}

Engine::Refuse refusal_to(const http::Responder& responder) {
  return [responder](const Error& error) { responder->send(http::problem_response(error)); };
}

bool has_any(const Orders& orders) { return !orders.starts.empty() || !orders.stops.empty(); }

/// The answer, with the places for its last start's stored inputs left open.
api::OutputStream stream_of(Orders orders, const StoredInputs& inputs) {
  api::OutputStream stream{.head = http::json_response(""), .escapes = true};
  const std::string place = random_token();
  for (const auto& [name, output] : inputs) {
    set_value(orders.starts.back().inputs, name, place);
    stream.outputs.push_back(output);
  }
  const std::string text = encode(orders);
  std::size_t from = 0;
  for (std::size_t at; (at = text.find(place, from)) != std::string::npos; from = at + place.size())
    stream.texts.push_back(text.substr(from, at - from));
  stream.texts.push_back(text.substr(from));
  return stream;
}

std::string secret_of(store::Store& store) {
  std::string secret;
  store.read([&](store::Connection& db) { secret = store::peer_secret(db); });
  return secret;
}

}  // namespace

ExecutorEndpoints::ExecutorEndpoints(Services& services)
    : services_(services),
      engine_(services.engine),
      workers_(services.workers),
      watermarks_(secret_of(services.store)) {
  engine_.add_listener(*this);
}

bool ExecutorEndpoints::handles(const http::Request& head) {
  return head.path == heartbeat_path || head.path == report_path;
}

void ExecutorEndpoints::handle(http::Request request, const http::Responder& responder) {
  if (request.method != "POST") {
    http::Response refusal = http::problem_response(405, phrases::method_not_allowed("POST"));
    refusal.headers.emplace_back("Allow", "POST");
    return responder->send(std::move(refusal));
  }
  std::string token(request.bearer_token());
  if (token.empty()) {
    throw Error(
        Cause::unauthenticated,
        Phrase("group_token_required", "send the group's token as Authorization: Bearer TOKEN"));
  }
  if (request.body.size() <=
      (request.path == heartbeat_path ? quick_heartbeat_bytes : quick_report_bytes))
    return read_message(request, std::move(token), responder);
  readers_.post(
      [this, request = std::move(request), token, responder] {
        try {
          read_message(request, token, responder);
        } catch (const Error& error) {
          refusal_to(responder)(error);
        }
      },
      token, [responder] { return responder->abandoned(); });
}

void ExecutorEndpoints::read_message(const http::Request& request, std::string token,
                                     const http::Responder& responder) {
  if (request.path == heartbeat_path) {
    Heartbeat heartbeat = decode_heartbeat(request.body);
    const std::size_t subject = subject_of(heartbeat.group, heartbeat.id);
    return engine_.visit(
        [this, heartbeat = std::move(heartbeat), token = std::move(token), peer = request.peer,
         responder](Scheduler& core) {
          require_group_token(core, heartbeat.group, token);
          take_heartbeat(core, heartbeat, peer, responder);
        },
        refusal_to(responder), subject);
  }
  submit_report(std::make_shared<Reporting>(
      Reporting{decode_report(request.body), std::move(token), responder}));
}

void ExecutorEndpoints::submit_report(const std::shared_ptr<Reporting>& reporting) {
  engine_.submit(
      [this, reporting](Turn& turn) -> Engine::Answer {
        require_group_token(turn.core(), reporting->report.group, reporting->token);
        if (!turn.core().report_part(reporting->report, reporting->done))
          return [this, reporting] { submit_report(reporting); };
        return [responder = reporting->responder] { responder->send(http::json_response("{}")); };
      },
      refusal_to(reporting->responder), subject_of(reporting->report.group, reporting->report.id));
}

void ExecutorEndpoints::look_for_rollback(Scheduler& core, const Heartbeat& heartbeat) const {
  const std::optional<Watermark> seen = Watermarks::read(heartbeat.watermark);
  if (!seen || !core.is_behind(*seen) || !watermarks_.is_genuine(*seen, heartbeat.watermark))
    return;
  core.note_rollback();
  log::warning(
      "the database has been put back to an earlier state, as executor {} of group {} has shown: "
      "ids jump ahead, and what was due since is recorded as skipped",
      heartbeat.id, heartbeat.group);
}

void ExecutorEndpoints::take_heartbeat(Scheduler& core, const Heartbeat& heartbeat,
                                       const std::string& peer, const http::Responder& responder) {
  look_for_rollback(core, heartbeat);
  const bool was_restored = core.is_restored(heartbeat.group);
  core.heartbeat(heartbeat, Protocol::rota, peer);
  if (!was_restored && core.is_restored(heartbeat.group)) {
    log::warning(
        "executor {} has seen more than the database holds, so group {} is treated as restored: "
        "what was due there is recorded as skipped",
        heartbeat.id, heartbeat.group);
  }
  const ExecutorKey key{heartbeat.group, heartbeat.id};
  if (const auto older = held_.find(key); older != held_.end()) answer(core, older);
  Orders orders = take_orders(core, key);
  // An executor that has yet to hear from this leader should not wait to learn that it is in.
  const bool greets =
      heartbeat.epoch == 0 ? heartbeat.beat == 1 : heartbeat.epoch < core.announced_epoch();
  if (has_any(orders) || greets || heartbeat.presence == Presence::leaving) {
    return send(core, key, responder, std::move(orders));
  }
  hold(core, key, responder);
}

void ExecutorEndpoints::hold(Scheduler& core, const ExecutorKey& key,
                             const http::Responder& responder) {
  const std::uint64_t serial = ++last_serial_;
  held_[key] = {responder, serial};
  expiries_.push_back({core.now().steady + heartbeat_hold, key, serial});
  const auto hang_up = [this, key, serial](Scheduler& present) {
    const auto held = find_held(key, serial);
    if (held == held_.end()) return;
    held_.erase(held);
    present.disconnect(key, {"connection_closed", "connection closed"});
  };
  responder->on_abort([this, hang_up, subject = subject_of(key.group, key.id)] {
    engine_.visit(hang_up, {}, subject);
  });
}

auto ExecutorEndpoints::find_held(const ExecutorKey& key, std::uint64_t serial)
    -> HeldMap::iterator {
  const auto held = held_.find(key);
  return held != held_.end() && held->second.serial == serial ? held : held_.end();
}

void ExecutorEndpoints::send_with_inputs(const ExecutorKey& key, const http::Responder& responder,
                                         Orders orders, const StoredInputs& inputs) {
  const Start& start = orders.starts.back();
  const Report failure{.group = key.group,
                       .id = key.id,
                       .results = {{.run = start.run,
                                    .sequence = start.sequence,
                                    .outcome = Outcome::failed,
                                    .message = "the database has lost a part of its inputs"}}};
  api::OutputStream stream = stream_of(std::move(orders), inputs);
  stream.caller = "executors of " + key.group;
  stream.on_damage = [this, failure] {
    engine_.visit([failure](Scheduler& core) { core.report(failure); }, {});
  };
  api::send_outputs(services_, responder, std::move(stream));
}

void ExecutorEndpoints::send(const Scheduler& core, const ExecutorKey& key,
                             const http::Responder& responder, Orders orders) {
  orders.installation = core.installation();
  orders.epoch = core.announced_epoch();
  orders.watermark = watermarks_.write(core.watermark());
  const std::string& group = key.group;
  StoredInputs inputs;
  if (!orders.starts.empty() && orders.starts.back().flow != 0)
    inputs = core.stored_inputs(orders.starts.back().run);
  std::size_t bytes = 0;
  for (const Start& start : orders.starts) bytes += size_of(start);
  if (bytes <= quick_answer_bytes && inputs.empty())
    return responder->send(http::json_response(encode(orders)));
  const auto in_hand = encodings_[group].bytes;
  *in_hand += bytes;
  try {
    workers_.post(
        [this, key, responder, in_hand, bytes, orders = std::move(orders),
         inputs = std::move(inputs)]() mutable {
          inputs.empty() ? responder->send(http::json_response(encode(orders)))
                         : send_with_inputs(key, responder, std::move(orders), inputs);
          if (in_hand->fetch_sub(bytes) >= most_bytes_being_encoded)
            engine_.visit([](Scheduler&) {}, {});  // For on_round().
        },
        "executors of " + group);
  } catch (const Error& error) {
    *in_hand -= bytes;
    refusal_to(responder)(error);  // Its next heartbeat gets them again.
  }
}

Orders ExecutorEndpoints::take_orders(Scheduler& core, const ExecutorKey& key) {
  const auto encoding = encodings_.find(key.group);
  if (encoding == encodings_.end() || *encoding->second.bytes < most_bytes_being_encoded)
    return core.take_orders(key, max_starts_per_answer);
  encoding->second.waiting.insert(key);
  return {};
}

void ExecutorEndpoints::answer_if_any(Scheduler& core, const ExecutorKey& key) {
  const auto held = held_.find(key);
  if (held == held_.end()) return;
  Orders orders = take_orders(core, key);
  if (has_any(orders)) answer(core, held, std::move(orders));
}

void ExecutorEndpoints::answer(const Scheduler& core, HeldMap::iterator held, Orders orders) {
  send(core, held->first, held->second.responder, std::move(orders));
  held_.erase(held);
}

void ExecutorEndpoints::on_round(Scheduler& core) {
  for (auto next = encodings_.begin(); next != encodings_.end();) {
    auto& [bytes, waiting] = next->second;
    while (!waiting.empty() && *bytes < most_bytes_being_encoded)
      answer_if_any(core, waiting.extract(waiting.begin()).value());
    next = *bytes == 0 && waiting.empty() ? encodings_.erase(next) : std::next(next);
  }
  for (const ExecutorKey& key : core.take_ready(Protocol::rota)) answer_if_any(core, key);
  for (; !expiries_.empty() && expiries_.front().at <= core.now().steady; expiries_.pop_front()) {
    const auto held = find_held(expiries_.front().key, expiries_.front().serial);
    if (held != held_.end()) answer(core, held);
  }
}

void ExecutorEndpoints::on_follow() {
  for (const auto& [key, held] : std::exchange(held_, {})) {
    refusal_to(held.responder)(not_leading_error());
  }
  expiries_.clear();
  encodings_.clear();
}

}  // namespace rota
