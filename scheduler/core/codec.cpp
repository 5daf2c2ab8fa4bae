#include "scheduler/core/codec.hpp"

#include <algorithm>

#include "common/decoder.hpp"
#include "common/phrases.hpp"
#include "scheduler/core/codec_parts.hpp"
#include "scheduler/core/item_list.hpp"
#include "scheduler/core/members.hpp"

namespace rota {
namespace {

constexpr std::size_t max_path_bytes = 4096;
constexpr std::size_t max_hash_key_bytes = 1024;
constexpr std::size_t max_upstreams = 10'000;
constexpr std::size_t max_pools_of_job = 16;
constexpr std::int64_t max_concurrency = 10'000;
constexpr std::size_t max_key_bytes = 255;
constexpr std::int64_t max_shards = 10'000;
constexpr std::int64_t max_flow_concurrency = 1000;
constexpr std::size_t max_labels = 64;
constexpr std::size_t max_label_bytes = 512;
constexpr std::size_t max_variables = 1000;
constexpr std::size_t max_variables_bytes = 256 << 10;
/// Leaves room for later ids among the integers that JavaScript can hold.
constexpr JobId max_import_id = JobId{1} << 48;

TextMap read_labels(JsonValue json) {
  TextMap labels = json.text_map();
  if (labels.size() > max_labels)
    json.fail(Phrase("too_many_labels", "must have at most {limit} labels", max_labels));
  json.each_member([](std::string_view name, JsonValue value) {
    if (has_control_character(name))
      value.fail(
          Phrase("name_has_control_characters", "the name must not have control characters"));
    read_line(value, max_label_bytes);
  });
  return labels;
}

void check_variable(std::string_view name, JsonValue value) {
  if (!is_ascii_word(name, "_") || (name[0] >= '0' && name[0] <= '9')) {
    value.fail(Phrase("bad_variable_name",
                      "a variable's name is letters, digits and \"_\", and starts with no digit"));
  }
}

void check_header(std::string_view name, JsonValue value) {
  if (!is_ascii_word(name, "!#$%&'*+-.^_`|~")) {
    value.fail(Phrase("bad_secret_header_name",
                      "a header's name is letters, digits and \"-\", without spaces or a colon"));
  }
  if (!value.is_null()) read_line(value, max_variables_bytes);
}

/// Reads variables or headers. A secret may be null, which comes out as empty.
TextMap read_settings(JsonValue json, void (*check)(std::string_view, JsonValue), bool secret) {
  TextMap map;
  std::size_t bytes = 0;
  json.each_member([&](std::string_view name, JsonValue value) {
    check(name, value);
    if (name.size() > max_label_bytes) value.fail(Phrase("name_too_long", "the name is too long"));
    if (secret && value.is_text() && value.view().empty()) {
      value.fail(Phrase("secret_empty", "must not be empty; null keeps the stored value"));
    }
    std::string text = secret && value.is_null() ? "" : value.text();
    // Stored secrets are merged in later, so a bound on their sum could not hold.
    bytes += secret ? 0 : name.size() + text.size();
    if (map.size() == max_variables || bytes > max_variables_bytes) {
      json.fail(Phrase("too_many_variables", "must have at most {limit} entries and {bytes} bytes",
                       max_variables, max_variables_bytes));
    }
    map.emplace_back(name, std::move(text));
  });
  std::ranges::sort(map);
  const auto twice = std::ranges::adjacent_find(map, {}, &TextMap::value_type::first);
  if (twice != map.end()) json.fail(phrases::name_repeated(twice->first));
  return map;
}

Secrets read_secrets(JsonValue json) {
  json.allow_only({"env", "headers"});
  Secrets secrets;
  if (const auto env = json.find("env")) secrets.env = read_settings(*env, check_variable, true);
  if (const auto headers = json.find("headers")) {
    secrets.headers = read_settings(*headers, check_header, true);
  }
  return secrets;
}

void write_secrets(JsonWriter& json, const Secrets& secrets, JobForm form) {
  const auto write = [&](std::string_view key, const TextMap& map) {
    if (map.empty() && form != JobForm::full) return;
    json.key(key).begin_object();
    for (const auto& [name, value] : map) {
      form == JobForm::stored && !value.empty() ? json.field(name, value) : json.key(name).null();
    }
    json.end_object();
  };
  json.begin_object();
  write("env", secrets.env);
  write("headers", secrets.headers);
  json.end_object();
}

Upstream read_upstream(JsonValue json) {
  Upstream upstream;
  JsonValue job = json;
  if (json.is_object()) {
    const JsonMembers members(json, {"job", "group", "id", "on"});
    job = members.at("job");
    if (const auto group = members.find("group")) upstream.group = read_group_name(*group);
    if (const auto id = members.find("id")) upstream.job = id->integer(1);
    if (const auto on = members.find("on")) upstream.on = on->choice<Condition>();
  }
  if (job.is_integer()) {
    upstream.job = job.integer(1);
  } else if (job.is_text()) {
    upstream.name = read_name(job);
  } else {
    job.fail(Phrase("bad_job_reference", "must be a job's name or id"));
  }
  return upstream;
}

void write_upstreams(JsonWriter& json, const std::vector<Upstream>& upstreams) {
  json.begin_array();
  for (const Upstream& upstream : upstreams) {
    json.begin_object().key("job");
    upstream.name.empty() ? json.value(upstream.job) : json.value(upstream.name);
    json.field_if_set("group", upstream.group).field_if_set("id", upstream.job);
    json.field("on", upstream.on).end_object();
  }
  json.end_array();
}

/// As `for_each` names it, in a job of this group.
void write_upstream_name(JsonWriter& json, const Upstream& upstream, std::string_view group) {
  if (upstream.name.empty()) return void(json.value(upstream.job));
  const bool is_near = upstream.group.empty() || upstream.group == group;
  json.value(is_near ? upstream.name : upstream.group + "/" + upstream.name);
}

void read_for_each(JsonValue json, JobSpec& spec) {
  std::vector<Upstream>& after = spec.options.edit().after;
  const JobId id = json.is_integer() ? json.integer(1) : 0;
  const std::string name = json.is_integer() ? "" : json.text(512);
  const auto has_full_name = [&](const Upstream& each) {
    if (id != 0) return each.job == id;
    const std::string& group = each.group.empty() ? spec.group : each.group;
    return !each.name.empty() &&
           (name == group + "/" + each.name || (group == spec.group && name == each.name));
  };
  auto source = std::ranges::find_if(after, has_full_name);
  if (source == after.end() && !name.empty() &&
      std::ranges::count(after, name, &Upstream::name) == 1)
    source = std::ranges::find(after, name, &Upstream::name);
  if (source == after.end()) {
    json.fail(Phrase("for_each_not_in_after",
                     "must name a job that is in \"after\", by name or by id as it is there"));
  }
  source->lists_items = spec.options.edit().has_for_each = true;
}

void read_pipeline(const JsonMembers& job, JobSpec& spec) {
  const auto count = [&](std::string_view key, auto member, std::int64_t most) {
    if (const auto v = job.find(key))
      spec.options.edit().*member = static_cast<std::int32_t>(v->integer(1, most));
  };
  count("shards", &JobOptions::shards, max_shards);
  count("max_parallel", &JobOptions::max_parallel, max_items_in_list);
  count("flow_concurrency", &JobOptions::flow_concurrency, max_flow_concurrency);
  if (const auto v = job.find("flow_timeout"))
    spec.options.edit().flow_timeout = duration_between(*v, 100ms);
  if (const auto v = job.find("join")) spec.options.edit().join = v->choice<Join>();
  if (const auto v = job.find("for_each")) read_for_each(*v, spec);

  const JobOptions& options = *spec.options;
  if (options.has_for_each && options.shards)
    job.at("shards").fail(Phrase("shards_and_for_each", "does not go with for_each"));
  if (options.has_for_each && options.join == Join::all) {
    job.at("join").fail(Phrase("join_all_and_for_each",
                               "cannot be all with for_each, whose list must be in the same flow"));
  }
  if (options.max_parallel && !options.fans_out())
    job.at("max_parallel").fail(Phrase("needs_fan_out", "needs for_each or shards"));
  if (!options.fans_out()) return;
  if (spec.route == Route::broadcast) {
    job.at("route").fail(
        Phrase("broadcast_and_fan_out", "cannot be broadcast with for_each or shards"));
  }
  if (spec.overlap_scope == OverlapScope::executor) {
    job.at("overlap_scope")
        .fail(Phrase("scope_and_fan_out",
                     "must be group with for_each or shards, whose runs span executors"));
  }
}

Retry read_retry(JsonValue json) {
  const JsonMembers members(json, {"max", "backoff", "on_lost"});
  Retry retry;
  if (const auto max = members.find("max")) retry.max = static_cast<int>(max->integer(0, 1000));
  if (const auto backoff = members.find("backoff")) {
    retry.backoff = duration_between(*backoff, 0ms, 24h);
  }
  if (const auto on_lost = members.find("on_lost")) retry.on_lost = on_lost->boolean();
  return retry;
}

std::int16_t read_priority(JsonValue json) {
  return static_cast<std::int16_t>(json.integer(-highest_priority, highest_priority));
}

Duration read_expiry(JsonValue json) { return duration_between(json, 100ms, longest_delay); }

void read_policies(const JsonMembers& job, JobSpec& spec) {
  if (const auto v = job.find("route")) spec.route = v->choice<Route>();
  if (const auto v = job.find("overlap")) spec.overlap = v->choice<Overlap>();
  if (const auto v = job.find("overlap_scope")) spec.overlap_scope = v->choice<OverlapScope>();
  if (const auto v = job.find("max_queued")) {
    spec.max_queued = static_cast<std::int32_t>(v->integer(1, 100'000));
  }
  if (const auto v = job.find("concurrency"))
    spec.concurrency = static_cast<std::int32_t>(v->integer(1, max_concurrency));
  if (const auto v = job.find("priority")) spec.priority = read_priority(*v);
  if (const auto v = job.find("misfire")) spec.misfire = v->choice<Misfire>();
  if (const auto v = job.find("misfire_grace")) spec.misfire_grace = duration_between(*v, 100ms);
  if (const auto v = job.find("timeout")) spec.timeout = v->duration();
  if (const auto v = job.find("retry")) spec.retry = read_retry(*v);
}

std::string read_encoding(JsonValue json) {
  std::string name(trim_blanks(read_line(json, max_name_bytes)));
  if (!name.empty()) json.checked([&name] { const Decoder usable(name); });
  return name;
}

void read_options(const JsonMembers& job, Sparse<JobOptions>& options) {
  if (const auto v = job.find("description")) {
    options.edit().description = v->text(max_description_bytes);
  }
  if (const auto v = job.find("owner")) options.edit().owner = read_line(*v, max_name_bytes);
  if (const auto v = job.find("labels")) options.edit().labels = read_labels(*v);
  if (const auto v = job.find("env")) options.edit().env = read_settings(*v, check_variable, false);
  if (const auto v = job.find("secrets")) options.edit().secrets = read_secrets(*v);
  if (const auto v = job.find("executor_labels")) options.edit().executor_labels = read_labels(*v);
  if (const auto v = job.find("hash_key")) options.edit().hash_key = v->text(max_hash_key_bytes);
  if (const auto v = job.find("workdir")) options.edit().workdir = read_line(*v, max_path_bytes);
  if (const auto v = job.find("user")) options.edit().user = read_line(*v, max_name_bytes);
  if (const auto v = job.find("limits")) options.edit().limits = read_limits(*v);
  if (const auto v = job.find("log_encoding")) options.edit().log_encoding = read_encoding(*v);
  if (const auto v = job.find("alerts")) options.edit().alerts = read_alert_rules(*v);
  if (const auto v = job.find("expires_after")) options.edit().expires_after = read_expiry(*v);
  if (const auto v = job.find("pools"))
    options.edit().pools = read_distinct(*v, max_pools_of_job, read_group_name);
  if (const auto v = job.find("after")) {
    each_item_up_to(*v, max_upstreams,
                    [&](JsonValue item) { options.edit().after.push_back(read_upstream(item)); });
  }
}

void write_options(JsonWriter& json, const JobSpec& spec, JobForm form) {
  const JobOptions& options = *spec.options;
  const auto wanted = [form]<class T>(const T& value) {
    return form == JobForm::full || value != T();
  };
  const auto field = [&](std::string_view key, const auto& value) {
    if (wanted(value)) json.field(key, value);
  };
  field("description", options.description);
  field("owner", options.owner);
  field("labels", options.labels);
  field("env", options.env);
  if (wanted(options.secrets)) write_secrets(json.key("secrets"), options.secrets, form);
  field("executor_labels", options.executor_labels);
  field("hash_key", options.hash_key);
  field("workdir", options.workdir);
  field("user", options.user);
  if (wanted(options.limits)) write_limits(json.key("limits"), options.limits);
  field("log_encoding", options.log_encoding);
  field("pools", options.pools);
  field("expires_after", options.expires_after);
  if (wanted(options.after)) write_upstreams(json.key("after"), options.after);
  if (const auto source = std::ranges::find_if(options.after, &Upstream::lists_items);
      source != options.after.end()) {
    write_upstream_name(json.key("for_each"), *source, spec.group);
  } else if (form == JobForm::full) {
    json.key("for_each").null();
  }
  field("shards", options.shards);
  field("max_parallel", options.max_parallel);
  field("join", options.join);
  field("flow_timeout", options.flow_timeout);
  field("flow_concurrency", options.flow_concurrency);
  if (wanted(options.alerts)) write_alert_rules(json.key("alerts"), options.alerts);
}

}  // namespace

JobDraft read_job(JsonValue json) {
  // clang-format off
  const JsonMembers job(json, {
      "name", "group", "schedule", "task", "params", "route", "overlap", "overlap_scope",
      "max_queued", "misfire", "misfire_grace", "timeout", "retry", "paused", "description",
      "owner", "labels", "env", "secrets", "executor_labels", "hash_key", "workdir", "user",
      "after", "alerts", "priority", "concurrency", "pools", "expires_after", "import_id",
      "limits", "log_encoding", "for_each", "shards", "max_parallel", "join", "flow_timeout",
      "flow_concurrency",
      "id", "revision", "created_at", "updated_at", "next_fire_at", "status"});
  // clang-format on
  JobDraft draft;
  JobSpec& spec = draft.spec;
  spec.name = read_name(job.at("name"));
  spec.group = read_group_name(job.at("group"));
  if (const auto schedule = job.find("schedule")) spec.schedule = Schedule::read(*schedule);
  spec.task = read_task(job.at("task"));
  if (const auto params = job.find("params")) spec.params = params->text();
  if (const auto paused = job.find("paused")) {
    spec.paused = paused->boolean();
    draft.paused_given = true;
  }
  read_policies(job, spec);
  read_options(job, spec.options);
  read_pipeline(job, spec);
  // A job that is fetched and sent back spells out every default.
  if (spec.options.edited() && *spec.options == JobOptions()) spec.options = {};
  if (spec.options->limits != Limits() && kind_of(spec.task) == TaskKind::http) {
    job.at("limits").fail(Phrase("limits_need_process", "an HTTP task has no process to limit"));
  }
  draft.secrets_given = job.find("secrets").has_value();
  if (const auto id = job.find("import_id")) draft.id = id->integer(1, max_import_id);
  return draft;
}

std::string read_trigger_key(JsonValue json) {
  if (json.view().empty()) json.fail(phrases::empty());
  return read_line(json, max_key_bytes);
}

TriggerRequest read_trigger(const JsonMembers& members) {
  TriggerRequest request;
  if (const auto v = members.find("params")) request.params = v->text();
  if (const auto v = members.find("hash_key")) request.hash_key = v->text(max_hash_key_bytes);
  if (const auto v = members.find("executors")) {
    each_item_up_to(*v, 1000, [&](JsonValue id) { request.executors.push_back(id.text(255)); });
  }
  if (const auto v = members.find("key")) request.key = read_trigger_key(*v);
  if (const auto v = members.find("at")) request.at = v->time();
  if (const auto v = members.find("delay")) {
    if (request.at) v->fail(Phrase("at_and_delay", "cannot be given together with `at`"));
    request.delay = v->duration();
  }
  if (const auto v = members.find("priority")) request.priority = read_priority(*v);
  if (const auto v = members.find("expires_after")) request.expires_after = read_expiry(*v);
  return request;
}

void write_job_members(JsonWriter& json, const JobSpec& spec, JobForm form) {
  static const JobSpec usual;
  const bool full = form == JobForm::full;
  const auto field = [&](std::string_view key, auto member) {
    if (full || spec.*member != usual.*member) json.field(key, spec.*member);
  };
  json.field("name", spec.name).field("group", spec.group);
  if (spec.schedule.kind() != Schedule::Kind::manual) {
    spec.schedule.write(json.key("schedule"));
  } else if (const auto& damage = spec.options->damage; damage && !damage->schedule.empty()) {
    json.key("schedule").raw(damage->schedule);
  } else if (full) {
    json.key("schedule").null();
  }
  write_task(json.key("task"), spec.task);
  field("params", &JobSpec::params);
  field("route", &JobSpec::route);
  field("overlap", &JobSpec::overlap);
  field("overlap_scope", &JobSpec::overlap_scope);
  field("concurrency", &JobSpec::concurrency);
  field("priority", &JobSpec::priority);
  field("max_queued", &JobSpec::max_queued);
  field("misfire", &JobSpec::misfire);
  field("misfire_grace", &JobSpec::misfire_grace);
  if (spec.timeout != 0ms) {
    json.field("timeout", spec.timeout);
  } else if (full) {
    json.key("timeout").null();
  }
  if (full || spec.retry != usual.retry) {
    json.key("retry").begin_object().field("max", spec.retry.max);
    json.field("backoff", spec.retry.backoff).field("on_lost", spec.retry.on_lost).end_object();
  }
  field("paused", &JobSpec::paused);
  if (full || spec.options.edited()) write_options(json, spec, form);
}

}  // namespace rota
