#include "scheduler/api/call.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/json_writer.hpp"
#include "common/log.hpp"
#include "common/phrases.hpp"
#include "scheduler/api/access/gate.hpp"
#include "scheduler/api/responses.hpp"
#include "scheduler/api/router.hpp"
#include "scheduler/store/reruns.hpp"

namespace rota::api {
namespace {

/// The databases take neither NUL nor invalid UTF-8 as text.
void check_url_text(const std::string& text, const std::string& field) {
  if (text.find('\0') == std::string::npos && valid_utf8(text) == text) return;
  throw Error(Cause::invalid, Phrase("not_utf8", "must be UTF-8 text"), field);
}

/// Anyone can send X-Forwarded-For, so it is noted beside the peer rather than believed.
std::string address_of(const http::Request& request) {
  const std::string_view forwarded = request.header("X-Forwarded-For");
  if (forwarded.empty()) return request.peer;
  return fmt::format("{} for {}", request.peer, valid_utf8(forwarded.substr(0, 128)));
}

}  // namespace

Call::Call(Context& context, const Endpoint& route, http::Request request,
           http::Responder responder)
    : context_(context),
      route_(route),
      request_(std::move(request)),
      responder_(std::move(responder)) {}

const std::string& Call::segment(std::string_view name) const {
  return request_.segments.at(segment_index(route_, name));
}

std::int64_t Call::id(std::string_view name) const { return parse_integer(segment(name), name); }

JsonValue Call::body() {
  if (!document_) document_.emplace();
  return document_->parse(request_.body.empty() ? std::string_view("{}") : request_.body);
}

void Call::admit() {
  caller_ = api::admit(context_.credentials, request_, route_.access);
  query().allow_only(route_.parameters);
  for (const auto& [name, value] : request_.query) check_url_text(value, name);
  if (request_.target.find('%') != std::string::npos) check_url_text(request_.path, "path");
}

bool Call::allowed_in(std::string_view group) const {
  return caller_->roles.allow(route_.access.role, group);
}

void Call::require(Role role, std::string_view group) const {
  if (!caller_->roles.allow(role, group)) throw missing_role(caller_->roles, role, group);
}

store::Groups Call::groups() const {
  const auto group = query().text("group");
  if (!group) return caller_->roles.groups_allowing(route_.access.role);
  require(*group);
  return std::vector{*group};
}

void Call::run(const Step& step) {
  try {
    step();
  } catch (const Error& error) {
    refuse(error);
  } catch (const std::exception& failure) {
    log::error("{} {} failed: {}", route_.method, route_.path, failure.what());
    refuse(Error(Cause::internal, phrases::internal_error()));
  }
}

void Call::work_on(Workers& workers, Step step) {
  // A call with a large body comes here before it is admitted.
  const auto caller = caller_ ? caller_ : context_.credentials.find(presented_secret(request_));
  workers.post([self = shared_from_this(), step = std::move(step)] { self->run(step); },
               caller ? caller->actor() : "(anonymous)", [this] { return is_pointless(); });
}

bool Call::is_pointless() const { return route_.only_reads && responder_->abandoned(); }

void Call::give_up_if_abandoned() const {
  if (is_pointless()) throw Error(Cause::unavailable, "the caller has gone");
}

void Call::read(std::function<void(store::Connection&)> step) {
  work([this, step = std::move(step)] { context_.services.store.read(step); });
}

void Call::visit(std::function<void(const Scheduler&)> step) {
  context_.services.engine.visit([self = shared_from_this(), step = std::move(step)](
                                     Scheduler& core) { self->run([&] { step(core); }); },
                                 refusal());
}

std::function<Engine::Answer(Turn&)> Call::turn_for(std::function<Step(Change&)> decide) {
  return [self = shared_from_this(), decide = std::move(decide)](Turn& turn) -> Engine::Answer {
    Change change{turn.core()};
    Step next = decide(change);
    self->write(turn, std::move(change));
    return [self, next = std::move(next)] { self->run(next); };
  };
}

std::size_t Call::subject() const {
  return subject_of(caller_ ? caller_->name : "", request_.path);
}

void Call::change(std::function<Step(Change&)> decide) {
  context_.services.engine.submit(turn_for(std::move(decide)), refusal(), subject(), needs_);
}

void Call::change(std::function<Lookup(const Scheduler&)> prepare,
                  std::function<Step(Change&)> decide, Engine::Refuse refused) {
  Engine::Refuse refuse = refusal();
  if (refused)
    refuse = [self = shared_from_this(), refused = std::move(refused)](const Error& error) {
      refused(error);
    };
  context_.services.engine.submit_with_lookup(std::move(prepare), turn_for(std::move(decide)),
                                              std::move(refuse), subject(), needs_);
}

void Call::edit(std::function<Step(Change&)> decide) {
  const std::size_t rows = request_.body.size() / bytes_like_a_row;
  change([rows](const Scheduler&) { return Lookup{.rows = rows, .edits = true}; },
         std::move(decide));
}

void Call::change_accounts(store::AuditAction action, std::function<void(store::Connection&)> write,
                           Step next) {
  change([this, action = std::move(action), write = std::move(write),
          next = std::move(next)](Change& change) -> Step {
    change.write = write;
    change.audit(action);
    return [this, next] {
      context_.credentials.invalidate();
      next();
    };
  });
}

void Call::write(Turn& turn, Change change) const {
  std::vector<store::AuditEntry> entries;
  for (store::AuditAction& action : change.actions) {
    entries.push_back(
        {std::move(action), turn.core().now().wall, caller_->actor(), address_of(request_)});
  }
  if (!change.rerun_fires.empty()) {
    turn.write([fires = std::move(change.rerun_fires)](store::Connection& db) {
      store::mark_as_rerun(db, fires);
    });
  }
  if (!change.write) return context_.audit.add(turn, std::move(entries));
  turn.write([work = std::move(change.write), entries = std::move(entries)](store::Connection& db) {
    work(db);
    store::append_audit(db, entries);
  });
}

void Call::send(http::Response response) { responder_->send(guarded(std::move(response))); }

Call::Step Call::answer(http::Response response) {
  return [this, response = std::move(response)]() mutable { send(std::move(response)); };
}

Call::Step Call::finish(Step last) {
  return [this, last = std::move(last)] {
    try {
      work(last);
    } catch (const Error&) {
      last();
    }
  };
}

void Call::begin_stream(http::Response head) {
  streaming_ = true;
  responder_->begin_stream(guarded(std::move(head)));
}

void Call::refuse(const Error& error) {
  if (!streaming_) send(refusal_response(error));
}

Engine::Refuse Call::refusal() {
  return [self = shared_from_this()](const Error& error) { self->refuse(error); };
}

}  // namespace rota::api
