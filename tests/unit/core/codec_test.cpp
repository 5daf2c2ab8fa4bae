#include "scheduler/core/codec.hpp"

#include <fmt/format.h>

#include "tests/support/catch.hpp"

namespace rota {
namespace {

JobDraft draft_from(std::string_view json) { return read_job(JsonDocument().parse(json)); }
Group group_from(std::string_view json) { return read_group(JsonDocument().parse(json)); }

JobDraft draft_with(std::string_view members) {
  return draft_from(
      fmt::format(R"({{"name": "n", "group": "g", "task": {{"command": "c"}}, {}}})", members));
}

std::string job_text(const JobSpec& spec, JobForm form) {
  JsonWriter json;
  write_job_members(json.begin_object(), spec, form);
  return json.end_object().take();
}

constexpr std::string_view elaborate_job = R"({
    "name": "每日 报表", "group": "xxl-job.sample_1", "schedule": {"every": "90s"},
    "task": {"http": {"url": "http://127.0.0.1/"}}, "params": "a\nb", "route": "broadcast",
    "overlap": "replace", "overlap_scope": "executor", "max_queued": 3, "misfire": "run_all",
    "misfire_grace": "1m", "timeout": "30m", "retry": {"max": 2, "backoff": "1s", "on_lost": true},
    "paused": true, "description": "one\ntwo", "owner": "ops", "labels": {"team": "a"},
    "env": {"B": "", "A": "1"}, "executor_labels": {"id": "w1"}, "hash_key": "", "workdir": "/srv",
    "secrets": {"env": {"KEY": "hunter2"}, "headers": {"Authorization": "Bearer hunter2"}},
    "user": "app", "after": ["a", 7, {"job": "b", "group": "h", "id": 9, "on": "failure"}],
    "alerts": {"channels": [], "events": ["lost"], "running_longer_than": "1h",
               "no_success_within": "1d", "summary_every": "5m"}})";

TEST_CASE("the stored form of a job keeps every field") {
  const JobSpec spec = draft_from(elaborate_job).spec;
  CHECK(draft_from(job_text(spec, JobForm::stored)).spec == spec);
  CHECK(spec.retry == Retry{2, true, 1s});
  CHECK(spec.options->env == TextMap{{"A", "1"}, {"B", ""}});
  CHECK(spec.options->after ==
        std::vector<Upstream>{{0, "", "a"}, {7}, {9, "h", "b", Condition::failure}});
  CHECK(spec.options->alerts == AlertRules{std::vector<std::string>(),
                                           std::vector{AlertEvent::lost}, 1h, 24h, std::nullopt,
                                           std::nullopt, 5min});
}

TEST_CASE("only the stored form shows secrets, and the others read back as unchanged") {
  const JobSpec spec = draft_from(elaborate_job).spec;
  JobSpec masked = spec;
  masked.options.edit().secrets = {{{"KEY", ""}}, {{"Authorization", ""}}};
  for (const JobForm form : {JobForm::full, JobForm::brief}) {
    CHECK(job_text(spec, form).find("hunter2") == std::string::npos);
    CHECK(draft_from(job_text(spec, form)).spec == masked);
  }
}

TEST_CASE("a plain job stays small, even after it is fetched and sent back") {
  const JobDraft plain = draft_with(R"("id": 4, "revision": 2, "status": {}, "paused": null)");
  CHECK_FALSE((plain.paused_given || plain.secrets_given || plain.id));
  CHECK(job_text(plain.spec, JobForm::stored) ==
        R"({"name":"n","group":"g","task":{"command":"c"}})");
  const JobDraft again = draft_from(job_text(plain.spec, JobForm::full));
  CHECK(again.spec == plain.spec);
  CHECK((again.paused_given && again.secrets_given));
  CHECK_FALSE(again.spec.options.edited());
  CHECK(draft_with(R"("import_id": 12)").id == 12);
}

TEST_CASE("a bad job is refused with the field and the cause") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"("cron": "@daily")", "cron: unknown field"},
      {R"("name": "again")", "name: appears twice"},
      {R"("schedule": {"cron": "x"})", "schedule.cron: has 1 field;"},
      {R"("route": "hash")", "route: must be one of consistent_hash"},
      {R"("timeout": 30)", "timeout: must be a duration"},
      {R"("retry": {"max": -1})", "retry.max: must be at least 0"},
      {R"("max_queued": 0)", "max_queued: must be at least 1"},
      {R"("params": "a\u0000")", "params: must not contain a NUL"},
      {R"("env": {"A=B": ""})", "env.A=B: a variable's name"},
      {R"("env": {"1A": ""})", "env.1A: a variable's name"},
      {R"("env": {"A": 1})", "env.A: must be text"},
      {R"("env": {"A": "1", "A": "2"})", "appears twice"},
      {R"("secrets": {"env": {"A": ""}})", "null keeps the stored value"},
      {R"("secrets": {"headers": {"A": "x\r\nB: y"}})", "secrets.headers.A: must be one line"},
      {R"("secrets": {"headers": {"A B": "x"}})", "a header's name"},
      {R"("after": [true])", "after[0]: must be a job's name or id"},
      {R"("after": [{"on": "failure"}])", "after[0].job: is required"},
      {R"("alerts": {"events": ["boom"]})", "alerts.events[0]: must be one of"},
  };
  for (const auto& [members, cause] : cases)
    CHECK_THROWS_WITH(draft_with(members), mentions(cause));
  CHECK_THROWS_WITH(draft_from(R"({"name": "n", "group": "g"})"), mentions("task: is required"));
  CHECK_THROWS_WITH(draft_from("[]"), mentions("must be an object"));
}

TEST_CASE("a job's name is one line of printable text") {
  const auto named = [](std::string_view name) {
    return draft_from(
        fmt::format(R"({{"name": "{}", "group": "g", "task": {{"command": "c"}}}})", name));
  };
  CHECK(named("<b>£ — 报表 / 1</b>").spec.name == "<b>£ — 报表 / 1</b>");
  for (const auto* name : {"", "  ", R"(a\nb)", R"(\u001b[0m)", R"(a\u0085)", R"(a\u2028)"}) {
    CHECK_THROWS_WITH(named(name), mentions("name: must"));
  }
  CHECK_THROWS_WITH(named(std::string(201, 'a')), mentions("at most 200 bytes"));
}

TEST_CASE("a group reads back as it was written, without its token") {
  Group group = group_from(R"({"name": "g", "description": "d", "token": "12345678",
      "ring": {"scheme": "fnv1", "virtual_nodes": 0, "max_load_factor": 1.25},
      "alerts": {"channels": ["ops"]}, "addresses": ["http://127.0.0.1:9999/"],
      "max_waiting": 5, "max_waiting_bytes": 5000})");
  CHECK(std::exchange(group.token, "") == "12345678");
  CHECK(group.ring == RingSpec{RingScheme::fnv1, 0, 1.25});
  JsonWriter json;
  write_group_members(json.begin_object(), group);
  CHECK(group_from(json.end_object().take()) == group);
}

TEST_CASE("a bad group is refused with the field and the cause") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"name": "a b"})", "name: must be letters"},
      {R"({"name": ".."})", "name: must be letters"},
      {R"({"name": "g", "token": ""})", "token: is empty"},
      {R"({"name": "g", "token": "default_token"})", "token: is XXL-JOB's public default"},
      {R"({"name": "g", "token": "12345678\n"})", "token: must be printable"},
      {R"({"name": "g", "ring": {"virtual_nodes": 0}})", "ring.virtual_nodes: must be at least 1"},
      {R"({"name": "g", "ring": {"virtual_nodes": 99999}})", "must be at most 2048"},
      {R"({"name": "g", "ring": {"max_load_factor": 0.9}})", "must be from 1 to 100"},
      {R"({"name": "g", "addresses": ["host:9999"]})", "addresses[0]: must be an executor's URL"},
  };
  for (const auto& [json, cause] : cases) CHECK_THROWS_WITH(group_from(json), mentions(cause));
}

}  // namespace
}  // namespace rota
