#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "scheduler/cli/apply.hpp"
#include "scheduler/cli/commands.hpp"
#include "scheduler/cli/definitions.hpp"
#include "scheduler/cli/resource.hpp"
#include "scheduler/cli/yaml_writer.hpp"

namespace rota::cli {
namespace {

http::Fields unless_changed_since(JsonValue job) {
  return {{"If-Match", '"' + text_at(job, "revision") + '"'}};
}

int report_revision(const Client& client, JsonValue job) {
  return report(client, job,
                fmt::format("{} is at revision {}", job_label(job), text_at(job, "revision")));
}

/// Returns the path of a private file that holds `text` as the user's editor left it.
std::string edited_copy(const std::string& text) {
  std::string path = std::filesystem::temp_directory_path() / "rota-job-XXXXXX.yaml";
  const int file = mkstemps(path.data(), 5);
  const bool written = write(file, text.data(), text.size()) == std::ssize(text);
  close(file);
  if (!written) throw Error(Cause::internal, "cannot write " + path);
  setenv("ROTA_EDITED_FILE", path.c_str(), 1);
  if (std::system("${VISUAL:-${EDITOR:-vi}} \"$ROTA_EDITED_FILE\"") != 0) {
    std::filesystem::remove(path);
    throw Error(Cause::invalid, "the editor failed, and the job is unchanged");
  }
  return path;
}

int edit_job(Client& client, JsonValue job) {
  JsonWriter definition;
  write_definition(definition, job);
  const std::string path = edited_copy(to_yaml(Answer(definition.take())));
  try {
    const DefinitionFile file(path);
    const Answer saved = file.checked([&] {
      return client.send("PUT", job_path(job), file.root().dump(), unless_changed_since(job));
    });
    std::filesystem::remove(path);
    return report_revision(client, saved);
  } catch (const Error& error) {
    throw Error(error.cause(), fmt::format("{}\nYour edit is kept in {}", error.what(), path));
  }
}

std::string changed_fields(JsonValue revision) {
  std::vector<std::string> fields;
  revision.at("changes").each_item(
      [&](JsonValue each) { fields.push_back(text_at(each, "field")); });
  return fmt::to_string(fmt::join(fields, ", "));
}

void add_revision_diff(flags::Command& job) {
  auto& command = job.command("diff", "Compare two revisions of a job");
  auto& from = command.keep<std::string>();
  auto& to = command.keep<std::string>();
  const auto find = job_argument(command);
  command.argument("FROM", from, "A revision; by default the one before TO");
  command.argument("TO", to, "A revision; by default the present one");
  command.example("rota job diff nightly-report 3 5");
  client_action(command, [&, find](Client& client) {
    const Answer found = find(client);
    const std::string revision = to.empty() ? text_at(found, "revision") : http::url_encode(to);
    const Answer answer =
        client.get(with_query(job_path(found) + "/revisions/" + revision, {{"compare", from}}));
    if (client.wants_json()) return show(client, answer.at("changes"));
    print_changes(answer.at("changes"));
    return 0;
  });
}

void add_revision_restore(flags::Command& job) {
  auto& command = job.command("restore", "Make an earlier revision the present one");
  auto& revision = command.keep(0);
  const auto find = job_argument(command);
  command.argument("REVISION", revision, "From `rota job revisions`").required();
  command.example("rota job restore nightly-report 3");
  client_action(command, [&, find](Client& client) {
    const Answer found = find(client);
    const std::string path = fmt::format("{}/revisions/{}/restore", job_path(found), revision);
    return report_revision(client, client.send("POST", path, {}, unless_changed_since(found)));
  });
}

}  // namespace

void add_revision_commands(flags::Command& job) {
  auto& edit = job.command("edit", "Edit a job as YAML in $EDITOR");
  client_action(
      edit, [find = job_argument(edit)](Client& client) { return edit_job(client, find(client)); });
  auto& list = job.command("revisions", "List a job's revisions");
  list_action(
      list, {{"REVISION", "revision"}, {"AT", "at"}, {"BY", "actor"}, {"CHANGED", changed_fields}},
      30, [find = job_argument(list)](Client& client) {
        return job_path(find(client)) + "/revisions";
      });
  add_revision_diff(job);
  add_revision_restore(job);
}

}  // namespace rota::cli
