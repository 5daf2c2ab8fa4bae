#include "scheduler/cli/follow.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/text.hpp"
#include "scheduler/cli/flows.hpp"
#include "scheduler/cli/pacer.hpp"
#include "scheduler/cli/progress.hpp"
#include "scheduler/cli/resource.hpp"

namespace rota::cli {
namespace {

bool has_ended(JsonValue object) {
  const std::string state = text_at(object, "state");
  return state != "pending" && state != "running";
}

std::string describe_run(JsonValue run) {
  std::string text = fmt::format("Run {} of {}", text_at(run, "id"), run_label(run));
  if (!run.find("item") && run.at("shard_total").integer() > 1) {
    text += ", shard " + text_at(run, "shard_index");
  }
  if (run.at("attempt").integer() > 1) text += ", attempt " + text_at(run, "attempt");
  text += ": " + text_at(run, "state");
  if (run.find("executor")) text += " on " + text_at(run, "executor");
  const std::string message = text_at(run, "message");
  const bool says_more = in_capitals(text).find(in_capitals(message)) == std::string::npos;
  return says_more ? fmt::format("{} ({})", text, message) : text;
}

/// For a run, a step or a flow that has ended.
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
    const bool finished = has_ended(run);
    if (!finished && std::exchange(shown, describe_run(run)) != describe_run(run)) note(shown);
    if (state != "pending" && std::exchange(log_is_due, false)) print_run_log(client, id, true);
    if (finished) return note(describe_run(run)), run;
  }
}

std::string describe_step(JsonValue step) {
  std::string more = describe_items(step);
  // A fan-out can fail although none of its items has.
  const std::string failed = text_at(step, "fan_out.outcomes.failed");
  if (more.empty() || (text_at(step, "state") == "failed" && failed == "0")) {
    more = text_at(step, "message");
  }
  return fmt::format("Step {}, {}: {}{}", text_at(step, "position"), step_label(step),
                     text_at(step, "state"), more.empty() ? "" : " (" + more + ")");
}

/// Watches one fire, and perhaps its flow, and gathers the finished runs for `--json`.
class Follower {
 public:
  Follower(Client& client, JsonValue run)
      : client_(client), run_(run.dump()), job_(text_at(run, "job")) {
    client.be_patient(follow_patience);
    finished_.begin_array();
  }

  int follow(bool whole_flow) {
    const bool fans_out = await_start();
    int code = fans_out ? 0 : follow_runs();
    if (run_.find("flow") && (whole_flow || fans_out)) {
      const int later = follow_steps(whole_flow, fans_out);
      if (code == 0) code = later;
    }
    if (client_.wants_json()) show(client_, Answer(finished_.end_array().take()));
    return code;
  }

 private:
  std::string flow_path() const { return "/flows/" + text_at(run_, "flow"); }
  bool is_own(JsonValue step) const { return text_at(step, "job") == job_; }

  /// A flow begins with its first run. Returns whether the fire is a fan-out.
  bool await_start() {
    std::string shown;
    for (Pacer pacer;;) {
      const Tick start = read_clocks().steady;
      run_ = client_.get("/runs/" + text_at(run_, "id"));
      bool fans_out = false;
      if (const auto flow = run_.find("flow") ? client_.find(flow_path()) : std::nullopt) {
        flow->at("steps").each_item(
            [&](JsonValue step) { fans_out = fans_out || (is_own(step) && step.find("fan_out")); });
      }
      if (fans_out || text_at(run_, "state") != "pending") return fans_out;
      if (std::exchange(shown, describe_run(run_)) != describe_run(run_)) note(shown);
      pacer.wait_after_work_since(start);
    }
  }

  int follow_runs() {
    std::map<std::int64_t, int> code_by_shard;
    // A retry is committed with the failure before it, so an empty round means the fire is over.
    for (std::int64_t seen = 0;;) {
      std::vector<std::int64_t> ids;
      client_.each("/runs?fire=" + text_at(run_, "fire"), [&](JsonValue each) {
        if (each.at("id").integer() > seen) ids.push_back(each.at("id").integer());
      });
      if (ids.empty()) break;
      std::ranges::sort(ids);
      for (const std::int64_t id : ids) {
        const Answer ended = follow_run(client_, id);
        code_by_shard[ended.at("shard_index").integer()] = outcome_exit_code(ended);
        finished_.raw(ended.dump());
      }
      seen = ids.back();
    }
    if (code_by_shard.empty()) throw Error(Cause::not_found, "the run is no longer in the history");
    for (const auto& [shard, code] : code_by_shard) {
      if (code != 0) return code;
    }
    return 0;
  }

  /// Says how each step ends: all of the flow's, or only the fire's own.
  int follow_steps(bool whole_flow, bool with_own) {
    // A fire that was skipped or cancelled before it could start has no flow.
    std::optional<Answer> flow = client_.find(flow_path());
    if (!flow) return 0;
    const auto is_wanted = [&](JsonValue step) { return is_own(step) ? with_own : whole_flow; };
    std::set<std::int64_t> told;
    std::optional<Progress> progress;
    Tick start = read_clocks().steady;
    for (Pacer pacer;; flow = client_.get(flow_path())) {
      std::optional<JsonValue> busy;
      bool unfinished = whole_flow && !has_ended(*flow);
      flow->at("steps").each_item([&](JsonValue step) {
        if (!is_wanted(step)) return;
        const std::int64_t position = step.at("position").integer();
        if (!has_ended(step)) {
          // A rerun of the flow may have taken it up again.
          told.erase(position);
          unfinished = unfinished || !has_ended(*flow);
          if (text_at(step, "state") == "running" && (!busy || step.find("fan_out"))) busy = step;
        } else if (told.insert(position).second) {
          progress.reset();
          tell_end(*flow, step);
        }
      });
      if (!unfinished) break;
      const std::string doing = busy ? describe_step(*busy) : "Waiting for the flow's next step";
      progress ? progress->update(doing) : void(progress.emplace(doing));
      pacer.wait_after_work_since(start);
      start = read_clocks().steady;
    }
    progress.reset();
    return conclude(*flow, whole_flow, is_wanted);
  }

  void tell_end(JsonValue flow, JsonValue step) {
    note(describe_step(step));
    if (text_at(step, "state") == "succeeded") return;
    const std::string failures = describe_failures(client_, flow, step);
    if (!failures.empty()) note(std::string_view(failures).substr(0, failures.size() - 1));
  }

  /// The exit code: that of the first step that went wrong, unless the flow says otherwise.
  int conclude(JsonValue flow, bool whole_flow, const std::function<bool(JsonValue)>& is_wanted) {
    const std::string state = text_at(flow, "state");
    int code = 0;
    flow.at("steps").each_item([&](JsonValue step) {
      if (!is_wanted(step)) return;
      if (client_.wants_json()) gather_runs(flow, step);
      const std::string outcome = text_at(step, "state");
      // Steps are skipped because of others, which have the cause.
      if (code != 0 || outcome == "succeeded" || (whole_flow && outcome == "skipped")) return;
      code = exit_code_of(step);
    });
    if (!whole_flow) return code;
    const std::string id = text_at(flow, "id");
    note(fmt::format("Flow {} of {}: {}", id, job_label(flow), state));
    if (state == "succeeded") return 0;
    note(
        fmt::format("`rota flow view {0}` shows its steps, and `rota flow rerun {0}` repeats what "
                    "went wrong.",
                    id));
    return code != 0 && state != "cancelled" ? code : outcome_exit_code(flow);
  }

  int exit_code_of(JsonValue step) {
    int code = outcome_exit_code(step);
    if (text_at(step, "state") != "failed" || !step.find("fire")) return code;
    client_.each(
        "/runs?state=failed&fire=" + text_at(step, "fire"),
        [&](JsonValue run) { code = outcome_exit_code(run); }, 1);
    return code;
  }

  /// A fan-out may have a million runs, so it gives only its first failures.
  void gather_runs(JsonValue flow, JsonValue step) {
    if (!step.find("fire")) return;
    if (step.find("fan_out")) {
      const auto add = [&](JsonValue item) {
        if (!item.find("run")) return;
        if (const auto run = client_.find("/runs/" + text_at(item, "run")))
          finished_.raw(run->dump());
      };
      client_.each(step_path(flow, step) + "/failures", add, first_failures);
      return;
    }
    std::vector<std::string> runs;
    client_.each("/runs?fire=" + text_at(step, "fire"),
                 [&](JsonValue run) { runs.push_back(run.dump()); });
    std::for_each(runs.rbegin(), runs.rend(), [&](const std::string& run) { finished_.raw(run); });
  }

  Client& client_;
  Answer run_;
  std::string job_;
  JsonWriter finished_;
};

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

std::string run_label(JsonValue run) {
  if (!run.find("item")) return job_label(run);
  const std::string item = text_at(run, "item");
  const std::string_view start = utf8_prefix(item, 60);
  return fmt::format("{} [{}{}]", job_label(run), start, start.size() < item.size() ? "…" : "");
}

int follow_fire(Client& client, JsonValue run) { return Follower(client, run).follow(false); }

void start_action(flags::Command& command, std::function<Answer(Client&)> start) {
  auto& follow = command.keep(false);
  command
      .option("follow", follow, "Print the log, wait for the whole flow, and exit with the outcome")
      .letter('f');
  command.details(
      "With --follow it exits with 0 if the run and its flow succeeded, the task's own code if "
      "one\n"
      "failed, 75 if skipped, 124 if timed out, 125 if lost and 130 if cancelled.");
  client_action(command, [&follow, start = std::move(start)](Client& client) {
    const Answer run = start(client);
    if (text_at(run, "replaced") == "true") note("It replaces the fire that had this key.");
    if (follow) return Follower(client, run).follow(true);
    report(client, run, describe_run(run));
    return text_at(run, "state") == "skipped" ? outcome_exit_code(run) : 0;
  });
}

}  // namespace rota::cli
