#include <fmt/core.h>

#include <charconv>
#include <map>

#include "common/text.hpp"
#include "scheduler/cli/commands.hpp"
#include "scheduler/cli/resource.hpp"

namespace rota::cli {
namespace {

std::int64_t read_pool_bound(std::string_view text, const char* expected) {
  std::int64_t number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (stop != end || error != std::errc()) throw Error(Cause::invalid, expected);
  return number;
}

void write_slots_flag(JsonWriter& json, const std::string& text) {
  json.value(read_pool_bound(text, "must be a whole number, or none"));
}

void write_rate_flag(JsonWriter& json, const std::string& text) {
  const char* expected = "must be COUNT/DURATION, such as 100/1s, or none";
  const auto parts = split_at(text, '/');
  if (parts.size() != 2) throw Error(Cause::invalid, expected);
  json.begin_object().field("count", read_pool_bound(parts[0], expected));
  json.field("per", parse_duration(parts[1])).end_object();
}

void write_groups_flag(JsonWriter& json, const std::string& text) {
  json.begin_array();
  for (const std::string_view name : split_at(text, ',')) json.value(name);
  json.end_array();
}

/// The members of a pool that the command line gives, as JSON.
class PoolFlags {
 public:
  void declare(flags::Command& command) {
    command.option("slots", member("slots", "N", "none", write_slots_flag),
                   "How many runs may go at once, or none");
    command.option("rate", member("rate", "COUNT/DURATION", "none", write_rate_flag),
                   "How many may start in a span, such as 100/1s, or none");
    command
        .option("groups", member("groups", "NAME,...", "*", write_groups_flag),
                "Whose jobs may use it, or * for all, as at first")
        .suggest(suggest_from("/groups"));
    const auto describe = [this](const std::string& text) {
      members_["description"] = JsonWriter().value(text).take();
    };
    command.option("description", flags::Value{describe}, "What it protects");
  }

  /// `pool` with those members in place of its own.
  std::string over(JsonValue pool) const {
    std::map<std::string, std::string> members = members_;
    for (const char* name : {"name", "description", "groups", "slots", "rate"}) {
      if (const auto value = pool.find(name)) members.try_emplace(name, value->dump());
    }
    JsonWriter json;
    json.begin_object();
    for (const auto& [name, value] : members) json.key(name).raw(value);
    return json.end_object().take();
  }

 private:
  flags::Value member(const char* name, const char* value_name, const char* word_for_null,
                      void (*write)(JsonWriter&, const std::string&)) {
    const auto store = [=, this](const std::string& text) {
      JsonWriter json;
      text == word_for_null ? void(json.null()) : write(json, text);
      members_[name] = json.take();
    };
    return {store, value_name};
  }

  std::map<std::string, std::string> members_;
};

std::string describe_rate(JsonValue pool) {
  if (!pool.find("rate")) return {};
  return text_at(pool, "rate.count") + '/' + text_at(pool, "rate.per");
}

std::string describe_pool_groups(JsonValue pool) {
  return pool.find("groups") ? text_at(pool, "groups") : "*";
}

void print_pool_part(const Client& client, std::string_view heading, JsonValue items,
                     std::vector<Column> columns) {
  if (items.size() == 0) return;
  print_raw(fmt::format("\n{}:\n", heading));
  Listing listing(client, std::move(columns));
  items.each_item([&](JsonValue item) { listing.add(item); });
  listing.print();
}

std::vector<Column> pool_columns() {
  return {{"NAME", "name"},
          {"USED", "status.used"},
          {"SLOTS", "slots"},
          {"RATE", describe_rate},
          {"WAITING", "status.waiting"},
          {"JOBS", "status.jobs"},
          {"GROUPS", describe_pool_groups},
          {"DESCRIPTION", "description"}};
}

int show_pool(const Client& client, JsonValue pool) {
  if (client.wants_json()) return show(client, pool);
  Listing summary(client, pool_columns());
  summary.add(pool);
  summary.print();
  print_pool_part(client, "Holders", pool.at("holders"),
                  {{"RUN", "id"},
                   {"JOB", job_label},
                   {"STATE", "state"},
                   {"EXECUTOR", "executor"},
                   {"STARTED", "started_at"}});
  print_pool_part(client, "Waiters", pool.at("waiters"),
                  {{"RUN", "id"}, {"JOB", job_label}, {"DUE", "scheduled_at"}});
  print_pool_part(client, "Jobs", pool.at("users"), {{"JOB", job_label}, {"BACKLOG", "waiting"}});
  return 0;
}

void add_pool_create(flags::Command& pool) {
  auto& command = pool.command("create", "Create a pool with slots, a rate or both");
  auto& name = command.keep<std::string>();
  auto& given = command.keep<PoolFlags>();
  command.argument("NAME", name, "Its name").required();
  given.declare(command);
  command.example("rota pool create payments-api --slots 20 --rate 100/1s --groups shop");
  client_action(command, [&](Client& client) {
    const Answer blank(JsonWriter().begin_object().field("name", name).end_object().take());
    return report(client, client.post("/pools", given.over(blank)), "Created the pool " + name);
  });
}

void add_pool_edit(flags::Command& pool) {
  auto& command = pool.command("edit", "Change what is given, and keep the rest");
  auto& given = command.keep<PoolFlags>();
  given.declare(command);
  command.example("rota pool edit payments-api --slots 0");
  client_action(command, [&given, path = name_argument(command, "/pools")](Client& client) {
    const Answer saved = client.send("PUT", path(), given.over(client.get(path())));
    return report(client, saved, "Saved the pool " + text_at(saved, "name"));
  });
}

}  // namespace

void add_pool_commands(flags::Command& rota) {
  auto& pool = rota.command("pool", "Bound runs across jobs", work_heading).alias("pools");
  auto& list = pool.command("list", "List pools").alias("ls");
  auto& filters = list.keep<Filters>();
  filters.add_group(list);
  list_action(list, pool_columns(), 0, "/pools", filters);
  add_pool_create(pool);
  add_pool_edit(pool);
  add_view_and_delete(pool, "/pools", show_pool);
}

}  // namespace rota::cli
