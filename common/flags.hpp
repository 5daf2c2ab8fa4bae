#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "common/json_reader.hpp"
#include "common/names.hpp"
#include "common/text.hpp"
#include "common/time.hpp"

/// Describes a command line as plain data, and runs it.
///
///   flags::Command program("tool", "Does things");
///   program.option("slots", slots, "Processes at once").value_name("N");
///   program.secret("token", token, "The group's token").required();
///   program.configurable().log_options();
///   program.action([&] { return work(slots, token); });
///   return flags::run(program, argc, argv);
///
/// Targets must outlive run(). What a target holds when it is declared is its default.
namespace rota::flags {

/// The exit code for a command line, variable or configuration file that cannot be used.
constexpr int usage_exit_code = 2;

/// Reads `4096`, `500MB` or `2GiB`. Throws Error.
std::int64_t parse_size(std::string_view text);

/// How one kind of value is read into its target.
struct Value {
  enum class Arity : std::uint8_t { none, one, many };

  /// Called once for each value given. Throws Error.
  std::function<void(const std::string&)> store;
  /// What help calls the value.
  std::string name = "TEXT";
  std::string shown_default;
  Arity arity = Arity::one;
  std::vector<std::string> choices;
};

Value value_of(std::string& target);
Value value_of(std::filesystem::path& target);
Value value_of(bool& target);
Value value_of(double& target);
Value value_of(Duration& target);
/// Repeatable, and split at commas.
Value value_of(std::vector<std::string>& target);
/// Repeatable `NAME=VALUE`, split at commas. In a configuration file, also a mapping.
Value value_of(TextMap& target);
Value at_least(Duration& target, Duration min);
Value size_in_bytes(std::int64_t& target);
Value one_of(std::vector<std::string> choices, std::function<void(std::size_t)> store);
Value whole_number(std::int64_t min, std::int64_t max, std::int64_t shown_default,
                   std::function<void(std::int64_t)> store);

template <std::integral Integer>
Value between(Integer& target, std::int64_t min, std::int64_t max) {
  return whole_number(min, max, static_cast<std::int64_t>(target),
                      [&target](std::int64_t number) { target = static_cast<Integer>(number); });
}

template <std::integral Integer>
Value value_of(Integer& target) {
  return between(target, 0, std::numeric_limits<std::make_signed_t<Integer>>::max());
}

template <class Enum>
std::enable_if_t<std::is_enum_v<Enum>, Value> value_of(Enum& target) {
  const auto names = names_of(Enum{});
  Value value = one_of({names.begin(), names.end()},
                       [&target](std::size_t index) { target = static_cast<Enum>(index); });
  value.shown_default = name_of(target);
  return value;
}

struct Option {
  enum class Form : std::uint8_t { flag, argument, secret };

  Option& letter(char name) { return short_name = name, *this; }
  Option& value_name(std::string name) { return value.name = std::move(name), *this; }
  /// It must come from somewhere: the command line, its variable or the configuration file.
  Option& required() { return is_required = true, *this; }
  /// Reads its ROTA_ variable, even in a command that is not configurable().
  Option& from_environment() { return has_variable = true, *this; }
  /// Keeps the commas in a repeatable value.
  Option& unsplit() { return splits = false, *this; }
  /// For shell completion: the values that it may take now.
  Option& suggest(std::function<std::vector<std::string>()> list) {
    return suggestions = std::move(list), *this;
  }

  /// What the command line calls it, without dashes in front.
  std::string flag() const { return form == Form::secret ? name + "-file" : name; }

  Form form = Form::flag;
  std::string name;
  std::string help;
  Value value;
  char short_name = 0;
  bool is_required = false;
  bool has_variable = false;
  bool splits = true;
  std::function<std::vector<std::string>()> suggestions;
};

class Command {
 public:
  Command(std::string name, std::string summary);

  /// Adds a subcommand. Help lists it under `heading`.
  Command& command(std::string name, std::string summary, std::string heading = "Commands");

  /// Another name for this subcommand.
  Command& alias(std::string name);

  /// A target that lives as long as the command.
  template <class Target>
  Target& keep(Target initial = {}) {
    const auto target = std::make_shared<Target>(std::move(initial));
    targets_.push_back(target);
    return *target;
  }

  /// Adds `--name`. With a bool target it takes no value.
  Option& option(std::string name, Value value, std::string help);
  template <class Target>
  Option& option(std::string name, Target& target, std::string help) {
    return option(std::move(name), value_of(target), std::move(help));
  }

  /// Adds a positional argument, which is optional unless marked required().
  template <class Target>
  Option& argument(std::string name, Target& target, std::string help) {
    Option& added = option(std::move(name), target, std::move(help)).unsplit();
    added.form = Option::Form::argument;
    return added;
  }

  /// Adds a value that must stay off the command line, where other users could see it. It comes
  /// from ROTA_NAME or the key `name`, or from the file given by `--name-file`, ROTA_NAME_FILE or
  /// the key `name_file`.
  Option& secret(std::string name, std::string& target, std::string help);

  /// Adds `--config FILE`, and gives every option `--some-name` the variable ROTA_SOME_NAME and
  /// the key `some_name` in that YAML file. A flag beats a variable, which beats the file.
  Command& configurable();
  /// Lets the configuration file have this key too. `read` sees every scalar as text, and an
  /// Error from one of its JsonValues is reported with the file and line.
  Command& section(std::string key, std::function<void(JsonValue)> read);
  /// Lets the configuration file be one that was written for `other`.
  Command& ignore_keys_of(const Command& other);
  /// Adds `--log-level` and `--log-format`, and configures the log before the action runs.
  Command& log_options();

  /// A command line for `--help`.
  Command& example(std::string line);
  /// A paragraph for `--help`.
  Command& details(std::string text);
  /// Runs once the targets are filled in, and returns the exit code.
  Command& action(std::function<int()> work);

  const std::string& name() const { return name_; }
  bool is_called(std::string_view word) const { return word == name_ || word == alias_; }
  bool is_configurable() const { return configurable_; }
  const std::string& summary() const { return summary_; }
  const std::list<Command>& commands() const { return commands_; }
  const std::list<Option>& options() const { return options_; }

 private:
  friend class Invocation;

  std::string name_;
  std::string alias_;
  std::string summary_;
  std::string heading_;
  std::string details_;
  std::vector<std::string> examples_;
  std::list<Command> commands_;
  std::list<Option> options_;
  std::vector<std::pair<std::string, std::function<void(JsonValue)>>> sections_;
  std::vector<std::shared_ptr<void>> targets_;
  std::function<int()> action_;
  bool configurable_ = false;
};

/// Handles `--help` and `--version`, or runs the chosen command's action and returns its exit
/// code. An exception is printed, and exits with usage_exit_code before the action and 1 in it.
int run(const Command& program, int argc, const char* const* argv);

}  // namespace rota::flags
