#include "scheduler/cli/follow.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <thread>

#include "common/text.hpp"
#include "scheduler/cli/resource.hpp"

namespace rota::cli {
namespace {

/// Executors keep working while the scheduler restarts, so whoever watches them waits too.
constexpr Duration follow_patience = 2min;

/// Polls quickly while things happen, and slowly while they do not.
class Pacer {
 public:
  void wait(bool after_news) {
    pause_ = after_news ? 10ms : std::min<Duration>(pause_ * 2, 500ms);
    std::this_thread::sleep_for(pause_);
  }

 private:
  Duration pause_ = 10ms;
};

std::string describe_run(JsonValue run) {
  std::string text = fmt::format("Run {} of {}", text_at(run, "id"), job_label(run));
  if (run.at("shard_total").integer() > 1) text += ", shard " + text_at(run, "shard_index");
  if (run.at("attempt").integer() > 1) text += ", attempt " + text_at(run, "attempt");
  text += ": " + text_at(run, "state");
  if (run.find("executor")) text += " on " + text_at(run, "executor");
  const std::string message = text_at(run, "message");
  const bool says_more = in_capitals(text).find(in_capitals(message)) == std::string::npos;
  return says_more ? fmt::format("{} ({})", text, message) : text;
}

int outcome_exit_code(JsonValue run) {
  static const std::map<std::string, int> codes = {
      {"succeeded", 0}, {"skipped", 75}, {"timed_out", 124}, {"lost", 125}, {"cancelled", 130}};
  if (const auto found = codes.find(text_at(run, "state")); found != codes.end()) {
    return found->second;
  }
  const double own = run.find("exit_code") ? run.at("exit_code").number() : 1;
  return own >= 1 && own <= 255 ? static_cast<int>(own) : 1;
}

Answer follow_run(Client& client, std::int64_t id) {
  std::string shown;
  bool log_is_due = !client.wants_json();
  for (Pacer pacer;; pacer.wait(false)) {
    Answer run = client.get(fmt::format("/runs/{}", id));
    const std::string state = text_at(run, "state");
    const bool finished = state != "pending" && state != "running";
    if (!finished && std::exchange(shown, describe_run(run)) != describe_run(run)) note(shown);
    if (state != "pending" && std::exchange(log_is_due, false)) print_run_log(client, id, true);
    if (finished) return note(describe_run(run)), run;
  }
}

}  // namespace

void print_run_log(Client& client, std::int64_t run, bool follow, std::int64_t tail) {
  if (follow) client.be_patient(follow_patience);
  std::string position = tail > 0 ? fmt::format("tail={}", tail) : "offset=0";
  for (Pacer pacer;;) {
    const http::Response piece =
        client.call({.target = fmt::format("/runs/{}/log?limit=1048576&{}", run, position)});
    print_log(piece.body);
    const std::string_view next = piece.header("X-Log-Next-Offset");
    position = fmt::format("offset={}", next);
    if (!piece.body.empty() && next != piece.header("X-Log-Size")) continue;
    if (!follow || piece.header("X-Log-Complete") == "true") return;
    pacer.wait(!piece.body.empty());
  }
}

int follow_fire(Client& client, JsonValue run) {
  client.be_patient(follow_patience);
  std::map<std::int64_t, int> code_by_shard;
  JsonWriter finished;
  finished.begin_array();
  // A retry is committed with the failure before it, so an empty round means the fire is over.
  for (std::int64_t seen = 0;;) {
    std::vector<std::int64_t> ids;
    client.each("/runs?fire=" + text_at(run, "fire"), [&](JsonValue each) {
      if (each.at("id").integer() > seen) ids.push_back(each.at("id").integer());
    });
    if (ids.empty()) break;
    std::ranges::sort(ids);
    for (const std::int64_t id : ids) {
      const Answer ended = follow_run(client, id);
      code_by_shard[ended.at("shard_index").integer()] = outcome_exit_code(ended);
      finished.raw(ended.dump());
    }
    seen = ids.back();
  }
  if (code_by_shard.empty()) throw Error(Cause::not_found, "the run is no longer in the history");
  if (client.wants_json()) show(client, Answer(finished.end_array().take()));
  for (const auto& [shard, code] : code_by_shard) {
    if (code != 0) return code;
  }
  return 0;
}

void start_action(flags::Command& command, std::function<Answer(Client&)> start) {
  auto& follow = command.keep(false);
  command.option("follow", follow, "Print the log, and exit with the outcome").letter('f');
  command.details(
      "With --follow it exits with 0 if the run succeeded, the task's own code if it failed,\n"
      "75 if skipped, 124 if timed out, 125 if lost and 130 if cancelled.");
  client_action(command, [&follow, start = std::move(start)](Client& client) {
    const Answer run = start(client);
    if (text_at(run, "replaced") == "true") note("It replaces the fire that had this key.");
    if (follow) return follow_fire(client, run);
    report(client, run, describe_run(run));
    return text_at(run, "state") == "skipped" ? outcome_exit_code(run) : 0;
  });
}

}  // namespace rota::cli
