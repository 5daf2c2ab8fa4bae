#include "scheduler/xxl_job/link.hpp"

#include <algorithm>

namespace rota::xxl_job {
namespace {

constexpr Duration probe_timeout = 3s;
/// A start is never repeated, so giving up on its reply sooner would gain nothing.
constexpr Duration errand_timeout = 10s;
constexpr int max_busy_refusals = 8;

http::ClientOptions link_options(const std::string& ca_file) {
  // Node closes an idle connection after 5 s, and a start that crossed that close would be lost.
  return {.ca_file = ca_file, .max_idle = 3s, .max_response_bytes = 1 << 20};
}

/// The Node and Go executors count a job as running until its callback has been answered, which is
/// the very moment at which its next run is sent.
bool says_busy(const Verdict& verdict) {
  return verdict.kind == Verdict::Kind::refused &&
         verdict.message.find("running") != std::string::npos;
}

}  // namespace

Link::Link(http::Loop& loop, const std::string& address, const std::string& ca_file, Tell tell)
    : loop_(loop),
      client_(loop, executor_url(address), link_options(ca_file)),
      tell_(std::move(tell)) {}

void Link::configure(Credentials credentials, std::optional<bool> newest_dialect) {
  loop_.post([self = shared_from_this(), credentials = std::move(credentials), newest_dialect] {
    self->credentials_ = credentials;
    self->guess_trigger_ = newest_dialect.value_or(self->guess_trigger_);
  });
}

void Link::send(std::vector<Errand> errands) {
  open_starts_ += std::ranges::count(errands, Errand::Kind::start, &Errand::kind);
  loop_.post([self = shared_from_this(), errands = std::move(errands)]() mutable {
    for (Errand& errand : errands) self->enqueue(std::move(errand));
    self->pump();
  });
}

void Link::probe() {
  loop_.post([self = shared_from_this()] {
    if (std::exchange(self->probing_, true)) return;
    const auto on_beat = [self](const http::Reply& reply) {
      self->probing_ = false;
      Verdict verdict = read_verdict(reply);
      const News::Kind kind = verdict.kind == Verdict::Kind::accepted  ? News::Kind::alive
                              : verdict.kind == Verdict::Kind::unknown ? News::Kind::silent
                                                                       : News::Kind::down;
      self->tell_(*self, {.kind = kind, .message = std::move(verdict.message)});
    };
    self->client_.send(executor_call(self->credentials_, "/beat", "{}", probe_timeout), on_beat);
  });
}

void Link::give_back(std::string why) {
  loop_.post([self = shared_from_this(), why = std::move(why)] { self->drop_waiting(why); });
}

void Link::enqueue(Errand errand) {
  if (errand.kind != Errand::Kind::kill) return waiting_.push_back(std::move(errand));
  const auto same_run = std::ranges::find_if(waiting_, [&](const Errand& other) {
    return other.start.run == errand.start.run && other.kind != Errand::Kind::ask_if_idle;
  });
  if (same_run == waiting_.end()) return waiting_.push_front(std::move(errand));
  if (same_run->kind == Errand::Kind::kill) return;
  tell_never_began(same_run->start, Outcome::cancelled, "stopped before it was sent");
  waiting_.erase(same_run);
  settle_start();
}

void Link::pump() {
  for (auto next = waiting_.begin(); next != waiting_.end() && calling_.size() < max_calls;) {
    if (std::ranges::find(calling_, next->start.job) != calling_.end()) {
      ++next;
      continue;
    }
    calling_.push_back(next->start.job);
    call(std::make_shared<Errand>(std::move(*next)));
    next = waiting_.erase(next);
  }
}

void Link::call(const std::shared_ptr<Errand>& errand) {
  const bool starts = errand->kind == Errand::Kind::start;
  const bool trigger = uses_trigger_.value_or(guess_trigger_);
  const std::string_view path = starts                               ? trigger ? "/trigger" : "/run"
                                : errand->kind == Errand::Kind::kill ? "/kill"
                                                                     : "/idleBeat";
  std::string body =
      starts ? start_body(errand->start, errand->glue_version) : job_body(errand->start.job);
  client_.send(executor_call(credentials_, path, std::move(body), errand_timeout),
               [self = shared_from_this(), errand, trigger](const http::Reply& reply) {
                 self->on_reply(errand, trigger, read_verdict(reply));
               });
}

void Link::on_reply(const std::shared_ptr<Errand>& errand, bool sent_to_trigger, Verdict verdict) {
  if (errand->kind == Errand::Kind::start && try_again(errand, sent_to_trigger, verdict)) return;
  std::erase(calling_, errand->start.job);
  conclude(*errand, std::move(verdict));
  pump();
}

/// Only after a reply that says that nothing has begun.
bool Link::try_again(const std::shared_ptr<Errand>& errand, bool sent_to_trigger,
                     const Verdict& verdict) {
  if (verdict.kind == Verdict::Kind::no_such_path && !errand->tried_other_path) {
    errand->tried_other_path = true;
    uses_trigger_ = !sent_to_trigger;
    call(errand);
    return true;
  }
  if (!says_busy(verdict) || errand->busy_refusals == max_busy_refusals) return false;
  loop_.after(10ms * (1 << errand->busy_refusals++),
              [self = shared_from_this(), errand] { self->call(errand); });
  return true;
}

void Link::conclude(const Errand& errand, Verdict verdict) {
  const bool accepted = verdict.kind == Verdict::Kind::accepted;
  // First, so that the core no longer routes to it when it gets the refusals.
  if (verdict.kind == Verdict::Kind::not_sent) {
    tell_(*this, {.kind = News::Kind::down, .message = verdict.message});
    drop_waiting(verdict.message);
  }
  if (errand.kind == Errand::Kind::ask_if_idle) {
    tell_(*this, {accepted ? News::Kind::idle : News::Kind::busy, errand.start.run});
  }
  if (errand.kind != Errand::Kind::start) return;
  if (!accepted && verdict.kind != Verdict::Kind::unknown) {
    tell_never_began(errand.start, Outcome::refused, std::move(verdict.message));
  }
  settle_start();
}

void Link::drop_waiting(const std::string& why) {
  for (const Errand& errand : std::exchange(waiting_, {})) {
    conclude(errand, {Verdict::Kind::refused, why});
  }
}

void Link::tell_never_began(const Start& start, Outcome outcome, std::string message) {
  Result result{.run = start.run, .sequence = start.sequence, .outcome = outcome};
  result.message = std::move(message);
  tell_(*this, {.kind = News::Kind::never_began, .result = std::move(result)});
}

void Link::settle_start() {
  if (--open_starts_ == window / 2) tell_(*this, {News::Kind::has_room});
}

}  // namespace rota::xxl_job
