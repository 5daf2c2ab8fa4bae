#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "common/text.hpp"
#include "common/text_file.hpp"
#include "scheduler/cli/apply.hpp"
#include "scheduler/cli/commands.hpp"
#include "scheduler/cli/crontab.hpp"
#include "scheduler/cli/resource.hpp"

namespace rota::cli {
namespace {

struct CrontabImport {
  std::string file, group, executor, timezone, user;
  bool system = false;
  bool dry_run = false;
};

/// Whose crontab it is. Empty for a system crontab.
std::string crontab_owner(const CrontabImport& options) {
  if (options.system && !options.user.empty()) {
    throw Error(Cause::invalid, "give --user or --system, not both");
  }
  if (options.system || !options.user.empty()) return options.user;
  const std::filesystem::path path = std::filesystem::absolute(options.file).lexically_normal();
  const std::string folder = path.parent_path().filename();
  if (folder == "cron.d" || path.string().ends_with("/etc/crontab")) return {};
  if (folder == "crontabs" || path.parent_path() == "/var/spool/cron") return path.filename();
  const passwd* const self = getpwuid(geteuid());
  if (self == nullptr) throw Error(Cause::invalid, "say whose crontab it is, with --user");
  return self->pw_name;
}

/// Read as a user's, a system crontab would run its user column as the command.
void refuse_user_column(const Crontab& crontab, const std::string& file) {
  for (const CrontabEntry& entry : crontab.entries) {
    const std::string word = entry.written.substr(0, entry.written.find_first_of(" \t"));
    if (word == entry.written || getpwnam(word.c_str()) == nullptr) continue;
    throw Error(
        Cause::invalid,
        fmt::format("{}:{}: \"{}\" may be a user or a command; give --system or --user NAME", file,
                    entry.line, word));
  }
}

/// The file name of the program that a command seems to be about.
std::string program_name(const std::string& command) {
  static const std::set<std::string> preambles = {"cd", "test", "[", "command", "sleep", "."};
  static const std::set<std::string> wrappers = {"nice", "ionice", "env",  "exec",   "sh",
                                                 "bash", "php",    "node", "python", "python3"};
  bool in_preamble = false;
  for (const std::string_view word : split_at(command, ' ')) {
    std::string name(word.substr(word.rfind('/') + 1));
    std::erase_if(name, [](unsigned char c) {
      return std::isalnum(c) == 0 && c != '-' && c != '_' && c != '.';
    });
    if (in_preamble || preambles.contains(std::string(word))) {
      in_preamble = word != "&&" && word != "||" && !word.ends_with(';');
    } else if (!name.empty() && std::isalpha(name[0]) != 0 && !wrappers.contains(name) &&
               word.find('=') == std::string::npos) {
      return name.substr(0, 40);
    }
  }
  return "cron";
}

bool looks_secret(const std::string& name) {
  const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
  return has("PASSWORD") || has("SECRET") || has("TOKEN") || name.ends_with("_KEY") ||
         name.ends_with("_PWD") || name.ends_with("_PASS");
}

class CrontabImporter {
 public:
  CrontabImporter(Client& client, const CrontabImport& options)
      : client_(client), options_(options), file_(shown_path(options.file)) {}

  int run() {
    const std::string text = read_text_file(options_.file, 16 << 20);
    const std::string owner = crontab_owner(options_);
    crontab_ = read_crontab(text, options_.timezone, owner);
    if (options_.user.empty() && !owner.empty()) refuse_user_column(crontab_, file_);
    for (const CrontabRemark& remark : crontab_.remarks) {
      note(fmt::format("{}:{}: {}", file_, remark.line, remark.message));
    }
    if (crontab_.entries.empty()) throw Error(Cause::invalid, file_ + " has no entry to import");
    look_at_group();
    apply(request());
    return std::ranges::any_of(crontab_.remarks, &CrontabRemark::left_out) ? 1 : 0;
  }

 private:
  void look_at_group() {
    client_.get("/groups/" + http::url_encode(options_.group));
    const http::Fields in_group{{"group", options_.group}};
    client_.each(with_query("/jobs?form=brief", in_group),
                 [&](JsonValue job) { existing_.insert(text_at(job, "name")); });
    bool known = false;
    client_.each(with_query("/executors", in_group),
                 [&](JsonValue each) { known |= text_at(each, "id") == options_.executor; });
    if (!known) note(fmt::format("{} has no executor {} yet.", options_.group, options_.executor));
  }

  /// The same for the same entry wherever it is in the file, so that importing again is safe.
  std::string name_for(const CrontabEntry& entry) {
    const std::string identity =
        fmt::format("{}\n{}\n{}\n{}", options_.executor, entry.user, entry.cron, entry.written);
    const std::string name = fmt::format("{}-{:08x}", program_name(entry.written),
                                         XXH32(identity.data(), identity.size(), 0));
    const int uses = ++name_uses_[name];
    return uses == 1 ? name : fmt::format("{}-{}", name, uses);
  }

  void ensure_channel(const std::string& name, const std::string& address) {
    JsonWriter json;
    json.begin_object()
        .field("name", name)
        .field("kind", "email")
        .field("to", std::vector{address});
    try {
      client_.post("/channels", json.end_object().take());
    } catch (const Error& error) {
      if (error.cause() != Cause::conflict) throw error.within("MAILTO " + address);
    }
  }

  std::vector<std::string> channels_for(const std::vector<std::string>& addresses) {
    std::vector<std::string> channels;
    for (const std::string& address : addresses) {
      channels.push_back("mail-" + address);
      if (!options_.dry_run && addresses_.insert(address).second) {
        ensure_channel(channels.back(), address);
      }
    }
    return channels;
  }

  void write_job(JsonWriter& json, const CrontabEntry& entry) {
    const std::string name = name_for(entry);
    json.begin_object().field("name", name).field("group", options_.group);
    json.field_if_set("description", entry.comment)
        .field("labels", TextMap{{"crontab", options_.executor}});
    if (!entry.cron.empty()) {
      json.key("schedule")
          .begin_object()
          .field("cron", entry.cron)
          .field("timezone", entry.timezone);
      json.field_if_set("jitter", entry.jitter).end_object();
    }
    json.key("task").begin_object().field("command", entry.command).end_object();
    json.field("executor_labels", TextMap{{"id", options_.executor}}).field("user", entry.user);
    const std::string* const home = find_value(entry.env, "HOME");
    json.field("workdir", home != nullptr ? *home : "~");
    // Cron starts a command whatever is still running, and never makes up for a missed minute.
    json.field("overlap", "allow").field("misfire", "skip").field("misfire_grace", "59s");

    TextMap env;
    TextMap secrets;
    for (const auto& variable : entry.env) {
      (looks_secret(variable.first) && !variable.second.empty() ? secrets : env)
          .push_back(variable);
    }
    json.field("env", env);
    if (!secrets.empty()) json.key("secrets").begin_object().field("env", secrets).end_object();
    if (entry.mail_to) {
      json.key("alerts")
          .begin_object()
          .field("channels", channels_for(*entry.mail_to))
          .end_object();
    }
    if (!existing_.contains(name)) json.field("paused", true);
    json.end_object();
  }

  std::string request() {
    JsonWriter json;
    json.begin_object().field("dry_run", options_.dry_run).key("jobs").begin_array();
    for (const CrontabEntry& entry : crontab_.entries) write_job(json, entry);
    return json.end_array().end_object().take();
  }

  void apply(const std::string& body) {
    try {
      const Answer result = client_.post("/jobs/apply", body);
      if (client_.wants_json()) return void(show(client_, result));
      print_apply_result(result, Answer(body));
    } catch (const Error& error) {
      if (!error.field().starts_with("jobs[")) throw;
      const int line = crontab_.entries.at(std::stoul(error.field().substr(5))).line;
      throw Error(error.cause(), fmt::format("{}:{}: {}", file_, line, error.what()));
    }
    if (options_.dry_run) return;
    if (!addresses_.empty())
      note("Mail goes out through an email channel named smtp; create it if need be.");
    note(
        fmt::format("New jobs are paused. Take their lines out of cron, then:\n"
                    "  rota job resume --group {} --label crontab={}",
                    options_.group, options_.executor));
  }

  Client& client_;
  const CrontabImport& options_;
  std::string file_;
  Crontab crontab_;
  std::set<std::string> existing_;
  std::set<std::string> addresses_;
  std::map<std::string, int> name_uses_;
};

}  // namespace

void add_crontab_command(flags::Command& import) {
  auto& command = import.command("crontab", "Create paused jobs from a user's or a system crontab");
  auto& options = command.keep<CrontabImport>();
  const auto store_zone = [&](const std::string& zone) {
    check_cron("@daily", zone);
    options.timezone = zone;
  };
  command.argument("FILE", options.file, "The crontab, or - for standard input").required();
  group_option(command, options.group, "The group for the jobs").required();
  command.option("executor", options.executor, "The executor on the crontab's host")
      .value_name("ID")
      .suggest(suggest_from("/executors", "id"))
      .required();
  command.option("timezone", flags::Value{store_zone, "ZONE"}, "That host's time zone").required();
  command.option("user", options.user, "Whose crontab it is; yours unless its path tells")
      .value_name("NAME");
  command.option("system", options.system, "It has a user column, like /etc/crontab");
  command.option("dry-run", options.dry_run, "Show the jobs and change nothing");
  command
      .details("Each line that behaves differently is named. If one is left out, it exits with 1.")
      .example("crontab -l | rota import crontab - -g ops --executor db-1 --timezone Europe/Berlin")
      .example("rota import crontab /etc/cron.d/backup -g ops --executor db-1 --timezone UTC");
  client_action(command, [&](Client& client) { return CrontabImporter(client, options).run(); });
}

}  // namespace rota::cli
