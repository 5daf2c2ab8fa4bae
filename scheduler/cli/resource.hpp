#pragma once

#include <functional>
#include <list>
#include <string>
#include <vector>

#include "scheduler/cli/client.hpp"
#include "scheduler/cli/output.hpp"

/// What the commands for each kind of object share.
namespace rota::cli {

struct Column {
  /// Shows the value at a path such as `status.jobs`. Times lose their milliseconds.
  Column(std::string heading, const char* path);
  Column(std::string heading, std::function<std::string(JsonValue)> cell);

  std::string heading;
  std::function<std::string(JsonValue)> cell;
};

/// Gathers items and prints them as a table, or as a JSON array with `--json`.
class Listing {
 public:
  Listing(const Client& client, std::vector<Column> columns);
  void add(JsonValue item);
  void print();

 private:
  bool as_json_;
  std::vector<Column> columns_;
  std::vector<Row> rows_;
  JsonWriter json_;
};

/// Options that become the query of a list.
class Filters {
 public:
  /// Adds `--flag`, for the query parameter of the same name unless another is given.
  flags::Option& add(flags::Command& command, const std::string& flag, std::string help,
                     const std::string& parameter = {});
  flags::Option& add_group(flags::Command& command);
  /// Adds `--job` and `--group`.
  void add_job(flags::Command& command);

  std::string apply(Client& client, const std::string& path) const;
  /// The value of `--group`, or nothing.
  std::string group() const;

 private:
  std::list<std::pair<std::string, std::string>> values_;
  std::string job_;
};

/// Makes the command list what `path` gives, and adds `--limit`. A limit of zero is none.
void list_action(flags::Command& command, std::vector<Column> columns, std::size_t default_limit,
                 std::function<std::string(Client&)> path, const Filters* filters = nullptr);
void list_action(flags::Command& command, std::vector<Column> columns, std::size_t default_limit,
                 const std::string& path, const Filters& filters);

/// Prints an object as YAML, or as JSON with `--json`. Returns 0.
int show(const Client& client, JsonValue object);
/// Prints `message`, or the object with `--json`. Returns 0.
int report(const Client& client, JsonValue object, std::string_view message);

flags::Option& group_option(flags::Command& command, std::string& target, std::string help);
/// Adds the argument NAME for an item of `collection`, such as `/users`. Returns its path, once
/// the command line has been read.
std::function<std::string()> name_argument(flags::Command& command, const std::string& collection);
/// Likewise for the argument ID.
std::function<std::string()> id_argument(flags::Command& command, const std::string& collection);
/// Adds `view` and `delete` for the named items of a collection.
void add_view_and_delete(flags::Command& parent, const std::string& collection,
                         int (*print)(const Client&, JsonValue) = show);

/// Adds a command that posts to /`parent`s/ID/`verb`, and says what state that leaves it in.
void add_verb(flags::Command& parent, const std::string& verb, std::string summary);

/// Finds a job by GROUP/NAME, by a name that one group has, or by id. `group` may be empty.
Answer find_job(Client& client, const std::string& reference, const std::string& group);
/// Adds the argument JOB and `--group`. Returns what finds that job.
std::function<Answer(Client&)> job_argument(flags::Command& command);
/// GROUP/NAME of a job, or of the job that a run or flow belongs to.
std::string job_label(JsonValue object);
std::string job_path(JsonValue job);
/// From the start to the end of a run or a flow. Empty until it has both.
std::string time_taken(JsonValue item);

/// Reads an RFC 3339 time, a date in UTC, or a duration that means so long ago.
flags::Value past_time(std::string& target);

/// Asks on a terminal. Without one the answer is yes.
bool confirmed(const std::string& question);
/// Asks on a terminal, twice and without echo. Otherwise it is the first line of standard input.
std::string ask_password();

}  // namespace rota::cli
