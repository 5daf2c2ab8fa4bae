#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/http/server.hpp"
#include "common/json_reader.hpp"
#include "scheduler/alerts/dispatcher.hpp"
#include "scheduler/api/access/audit.hpp"
#include "scheduler/api/access/credentials.hpp"
#include "scheduler/api/access/throttle.hpp"
#include "scheduler/api/claims.hpp"
#include "scheduler/api/query.hpp"
#include "scheduler/api/route.hpp"
#include "scheduler/runtime/services.hpp"

namespace rota::api {

/// What every route can reach.
struct Context {
  Services& services;
  alerts::Dispatcher& alerts;
  Credentials credentials{services};
  AuditWriter audit{services.engine};
  /// Failed sign-ins. Many people may share the address of a proxy.
  Throttle attempts_by_user{10, 10s};
  Throttle attempts_by_address{100, 1s};
  /// Password hashes have their own thread, so that a flood of sign-ins delays nothing else.
  Workers hasher{1, 64};
  /// The jobs whose fires are being rerun by filter.
  JobClaims reruns{};
};

/// A call's turn with the core. Its writes and audit entries are stored with the core's decisions.
struct Change {
  Scheduler& core;
  std::vector<store::AuditAction> actions;
  /// If it throws an Error, the audit entries are dropped and the caller gets the Error. The core's
  /// decisions stand, so a change that can be refused here must leave the core alone.
  std::function<void(store::Connection&)> write;
  /// They are stored as rerun, so that a rerun by filter leaves them out.
  std::vector<RunId> rerun_fires;

  void audit(store::AuditAction action) { actions.push_back(std::move(action)); }
};

/// One request on its way through a route, as a chain of steps on the threads that suit them:
///
///   call.change([&call, id](Change& change) {
///     call.require(change.core.job(id).spec->group);
///     ...
///     return call.answer(response);
///   });
///
/// Each step keeps the call alive, so it may capture the call by reference. An exception from a
/// step becomes the response.
class Call : public std::enable_shared_from_this<Call> {
 public:
  using Step = std::function<void()>;

  Call(Context& context, const Endpoint& route, http::Request request, http::Responder responder);

  Context& context() const { return context_; }
  const http::Request& request() const { return request_; }
  const http::Responder& responder() const { return responder_; }

  // Input

  /// The path segment for `{name}`.
  const std::string& segment(std::string_view name = "name") const;
  std::int64_t id(std::string_view name = "id") const;
  Query query() const { return Query(request_.query); }
  /// Parses the body, which is valid until the next parse. No body reads as `{}`.
  JsonValue body();

  // Rights

  /// Finds the caller, and checks the route's Access and the query. Throws Error.
  void admit();
  const Identity& caller() const { return *caller_; }
  /// Whether the caller has the route's role in the group.
  bool allowed_in(std::string_view group) const;
  /// Refuses the call unless the caller has the route's role, or `role`, in the group.
  void require(std::string_view group) const { require(route_.access.role, group); }
  void require(Role role, std::string_view group) const;
  /// The groups for a list: the one in `?group=`, or all in which the caller has the route's role.
  store::Groups groups() const;

  // Steps

  /// Runs a step here and now.
  void run(const Step& step);
  /// Runs a step on a worker, where it may block.
  void work(Step step) { work_on(context_.services.workers, std::move(step)); }
  void work_on(Workers& workers, Step step);
  /// For the loops of a long step that only reads. Throws if nobody waits for the answer.
  void give_up_if_abandoned() const;
  /// Runs a step on a worker, with a connection.
  void read(std::function<void(store::Connection&)> step);
  /// Runs a step on the core's thread, to look only. Be quick.
  void visit(std::function<void(const Scheduler&)> step);
  /// Runs `decide` on the core's thread, and the step that it returns once that is committed.
  void change(std::function<Step(Change&)> decide);
  /// The same, once the core has in memory what `prepare` asks for. Both run on its thread, with
  /// other calls in between. See Scheduler::look_up().
  /// `refused` takes the place of refuse().
  void change(std::function<Lookup(const Scheduler&)> prepare, std::function<Step(Change&)> decide,
              Engine::Refuse refused = {});
  /// change() for what alters jobs, groups or pools. It waits for a large apply to end.
  void edit(std::function<Step(Change&)> decide);
  /// Lets its change through on a full disk, like that of every DELETE.
  void needs_no_room() { needs_ = Engine::Needs::no_room; }
  /// Commits a change to users, tokens or sessions, and runs `next` once it is in force.
  void change_accounts(store::AuditAction action, std::function<void(store::Connection&)> write,
                       Step next);

  // Output

  void send(http::Response response);
  /// Starts a response to go on with through responder(). A later refusal breaks the connection.
  void begin_stream(http::Response head);
  bool streaming() const { return streaming_; }
  /// A step that sends the response.
  Step answer(http::Response response);
  /// A step that hands `last` to a worker, for an answer that takes long to write. If the workers
  /// are overloaded it runs at once, since a committed change must not look refused.
  Step finish(Step last);
  void refuse(const Error& error);

  /// For a route that is open to anyone: who the caller has turned out to be.
  void set_caller(std::shared_ptr<const Identity> caller) { caller_ = std::move(caller); }

 private:
  bool is_pointless() const;
  Engine::Refuse refusal();
  std::function<Engine::Answer(Turn&)> turn_for(std::function<Step(Change&)> decide);
  std::size_t subject() const;
  void write(Turn& turn, Change change) const;

  Context& context_;
  const Endpoint& route_;
  http::Request request_;
  http::Responder responder_;
  std::shared_ptr<const Identity> caller_;
  std::optional<JsonDocument> document_;
  bool streaming_ = false;
  Engine::Needs needs_ = route_.method == "DELETE" ? Engine::Needs::no_room : Engine::Needs::room;
};

}  // namespace rota::api
