#include "common/flags.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "common/log.hpp"
#include "common/text.hpp"
#include "common/text_file.hpp"
#include "common/yaml.hpp"

namespace rota::flags {
namespace {

constexpr std::size_t max_config_bytes = 4 << 20;
constexpr std::size_t max_secret_bytes = 64 << 10;

using Texts = std::vector<std::string>;

std::string key_for(std::string name) {
  std::ranges::replace(name, '-', '_');
  return name;
}

std::string variable_for(const std::string& name) { return "ROTA_" + in_capitals(key_for(name)); }

/// An empty variable counts as unset, as compose files and unit files expect.
std::optional<std::string> read_variable(const std::string& name) {
  const char* const value = std::getenv(variable_for(name).c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::string read_secret_file(const std::string& path) {
  std::string secret(trim_blanks(read_text_file(path, max_secret_bytes)));
  if (secret.empty()) throw Error(Cause::invalid, path + " is empty");
  return secret;
}

void store_text(const Option& option, const std::string& text) {
  if (option.value.arity != Value::Arity::many || !option.splits) return option.value.store(text);
  for (const std::string_view piece : split_at(text, ',')) {
    if (!trim_blanks(piece).empty()) option.value.store(std::string(trim_blanks(piece)));
  }
}

/// `name` is the option's own, or that of the file which holds a secret.
void store_named(const Option& option, const std::string& name, const std::string& text) {
  store_text(option, name == option.name ? text : read_secret_file(text));
}

void store_configured(const Option& option, const std::string& name, JsonValue value) {
  const auto store = [&](JsonValue item, const std::string& prefix) {
    const std::string text = prefix + item.text();
    item.checked([&] { option.value.store(text); });
  };
  const bool many = option.value.arity == Value::Arity::many;
  if (many && value.is_array()) return value.each_item([&](JsonValue item) { store(item, ""); });
  if (many && value.is_object()) {
    return value.each_member(
        [&](std::string_view key, JsonValue item) { store(item, std::string(key) + "="); });
  }
  const std::string text = value.text();
  value.checked([&] { store_named(option, name, text); });
}

Texts names_for(const Option& option) {
  if (option.form == Option::Form::secret) return {option.name, option.flag()};
  return {option.name};
}

}  // namespace

/// One command line: CLI11 splits it into texts, which are then merged with the other sources.
class Invocation {
 public:
  explicit Invocation(const Command& program) : app_(program.summary_, program.name_) {
    app_.set_version_flag("--version", program.name_ + " " ROTA_VERSION, "Print the version");
    app_.set_help_flag("-h,--help", "Print this help");
    app_.get_formatter()->column_width(32);
    declare(program, app_);
  }

  int run(int argc, const char* const* argv) {
    try {
      app_.parse(argc, argv);
      if (!chosen().action_) {
        std::fputs(app_.help().c_str(), stderr);
        return usage_exit_code;
      }
      fill_in(chosen());
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const std::exception& error) {
      complain(unknown_command().value_or(error.what()));
      fmt::print(stderr, "See `{} --help`.\n", chosen_path());
      return usage_exit_code;
    }
    try {
      const int exit_code = chosen().action_();
      if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return exit_code;
      complain("cannot write to standard output");
      return 1;
    } catch (const std::exception& error) {
      complain(error.what());
      return 1;
    }
  }

 private:
  void declare(const Command& command, CLI::App& app) {
    commands_[&app] = &command;
    app.require_subcommand(0, 1);
    for (const Option& option : command.options_) declare(command, option, app);
    if (command.configurable_) {
      app.add_option("--config", config_path_, "A YAML file of settings [ROTA_CONFIG]")
          ->type_name("FILE");
    }
    for (const Command& child : command.commands_) {
      CLI::App& added = *app.add_subcommand(child.name_, child.summary_)->group(child.heading_);
      if (!child.alias_.empty()) added.alias(child.alias_);
      declare(child, added);
    }
    std::string footer = command.details_;
    if (!command.examples_.empty()) {
      footer += fmt::format("{}Examples:\n  {}", footer.empty() ? "" : "\n\n",
                            fmt::join(command.examples_, "\n  "));
    }
    app.footer(footer);
  }

  void declare(const Command& command, const Option& option, CLI::App& app) {
    const Value& value = option.value;
    const bool positional = option.form == Option::Form::argument;
    std::string help = option.help;
    if (!value.choices.empty()) help += fmt::format(": {}", fmt::join(value.choices, ", "));
    if (!value.shown_default.empty()) help += fmt::format(" (default {})", value.shown_default);
    if (option.is_required && !positional) help += " (required)";
    if (option.form == Option::Form::secret) {
      help += " [or the text itself in " + variable_for(option.name) + "]";
    } else if (option.has_variable || command.configurable_) {
      help += " [" + variable_for(option.name) + "]";
    }

    std::string names = positional ? option.name : "--" + option.flag();
    if (option.short_name != 0) names = fmt::format("-{},{}", option.short_name, names);
    CLI::Option* const added = value.arity == Value::Arity::none
                                   ? app.add_flag(names)->description(help)
                                   : app.add_option(names)->description(help);
    if (value.arity == Value::Arity::many)
      added->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    // With allow_extra_args, CLI11 would read `[a,b]` as two texts. It also goes on taking
    // arguments while it has fewer than the minimum, which TakeAll does not enforce.
    if (value.arity == Value::Arity::many && positional) added->expected(1 << 20, -1);
    if (value.arity != Value::Arity::none) added->type_name(positional ? "" : value.name);
    if (positional && option.is_required) added->required();
    parsed_[&option] = added;
  }

  std::vector<const CLI::App*> chosen_apps() const {
    std::vector<const CLI::App*> apps{&app_};
    while (!apps.back()->get_subcommands().empty()) {
      apps.push_back(apps.back()->get_subcommands().front());
    }
    return apps;
  }

  const Command& chosen() const { return *commands_.at(chosen_apps().back()); }

  std::string chosen_path() const {
    Texts words;
    for (const CLI::App* app : chosen_apps()) words.push_back(app->get_name());
    return fmt::to_string(fmt::join(words, " "));
  }

  std::optional<std::string> unknown_command() const {
    for (const CLI::App* app : chosen_apps()) {
      const Texts extras = app->remaining();
      if (commands_.at(app)->commands_.empty() || extras.empty()) continue;
      return extras.front().starts_with('-') ? extras.front() + " must come after the command"
                                             : "there is no command \"" + extras.front() + '"';
    }
    return std::nullopt;
  }

  void fill_in(const Command& command) {
    for (const Option& option : command.options_) {
      if (from_command_line(option) || from_environment(command, option)) given_.insert(&option);
    }
    if (command.configurable_) {
      if (config_path_.empty()) config_path_ = read_variable("config").value_or("");
      if (!config_path_.empty()) from_file(command);
    }
    for (const Option& option : command.options_) {
      if (!option.is_required || given_.contains(&option)) continue;
      const bool has_variable = option.has_variable || command.configurable_;
      throw Error(Cause::invalid,
                  fmt::format("--{}{} is required", option.flag(),
                              has_variable ? " or " + variable_for(option.name) : ""));
    }
  }

  bool from_command_line(const Option& option) const {
    const Texts& texts = parsed_.at(&option)->results();
    const std::string label = (option.form == Option::Form::argument ? "" : "--") + option.flag();
    try {
      for (const std::string& text : texts) {
        // CLI11 2.1 reports a flag without a value as an empty text.
        const bool bare = option.value.arity == Value::Arity::none && text.empty();
        store_named(option, option.flag(), bare ? "true" : text);
      }
    } catch (const Error& error) {
      throw error.within(label);
    }
    return !texts.empty();
  }

  static bool from_environment(const Command& command, const Option& option) {
    if (!option.has_variable && !command.configurable_) return false;
    for (const std::string& name : names_for(option)) {
      const auto text = read_variable(name);
      if (!text) continue;
      try {
        store_named(option, name, *text);
      } catch (const Error& error) {
        throw error.within(variable_for(name));
      }
      return true;
    }
    return false;
  }

  void from_file(const Command& command) {
    const YamlFile file(config_path_, read_text_file(config_path_, max_config_bytes));
    const std::string json = file.json();
    try {
      JsonDocument document;
      const JsonValue root = document.parse(json);
      if (root.is_null()) return;
      root.each_member(
          [&](std::string_view key, JsonValue value) { from_key(command, key, value); });
    } catch (const Error& error) {
      throw file.locate(error);
    }
  }

  void from_key(const Command& command, std::string_view key, JsonValue value) {
    Texts known;
    for (const auto& [name, read] : command.sections_) {
      if (name == key) return value.is_null() ? void() : read(value);
      known.push_back(name);
    }
    for (const Option& option : command.options_) {
      for (const std::string& name : names_for(option)) {
        known.push_back(key_for(name));
        if (known.back() != key) continue;
        if (!value.is_null() && given_.insert(&option).second)
          store_configured(option, name, value);
        return;
      }
    }
    throw Error(Cause::invalid, fmt::format("unknown key; use {}", fmt::join(known, ", ")),
                std::string(key));
  }

  void complain(std::string_view message) const {
    fmt::print(stderr, "{}: {}\n", app_.get_name(), printable(message, "\n"));
  }

  CLI::App app_;
  std::map<const CLI::App*, const Command*> commands_;
  std::map<const Option*, const CLI::Option*> parsed_;
  std::set<const Option*> given_;
  std::string config_path_;
};

Command::Command(std::string name, std::string summary)
    : name_(std::move(name)), summary_(std::move(summary)) {}

Command& Command::command(std::string name, std::string summary, std::string heading) {
  Command& added = commands_.emplace_back(std::move(name), std::move(summary));
  added.heading_ = std::move(heading);
  return added;
}

Command& Command::alias(std::string name) {
  alias_ = std::move(name);
  return *this;
}

Option& Command::option(std::string name, Value value, std::string help) {
  return options_.emplace_back(
      Option{.name = std::move(name), .help = std::move(help), .value = std::move(value)});
}

Option& Command::secret(std::string name, std::string& target, std::string help) {
  const auto store = [&target](const std::string& text) { target = trim_blanks(text); };
  Option& added = option(std::move(name), Value{store, "FILE"}, std::move(help));
  added.form = Option::Form::secret;
  return added.from_environment();
}

Command& Command::configurable() {
  configurable_ = true;
  return *this;
}

Command& Command::section(std::string key, std::function<void(JsonValue)> read) {
  sections_.emplace_back(std::move(key), std::move(read));
  return *this;
}

Command& Command::ignore_keys_of(const Command& other) {
  for (const Option& option : other.options_) {
    if (std::ranges::count(options_, option.name, &Option::name) > 0) continue;
    for (const std::string& name : names_for(option)) section(key_for(name), [](JsonValue) {});
  }
  return *this;
}

Command& Command::log_options() {
  const auto chosen =
      std::make_shared<std::pair<log::Level, log::Format>>(log::Level::info, log::Format::text);
  const auto applied = [chosen](Value value) {
    value.store = [chosen, store = value.store](const std::string& text) {
      store(text);
      log::configure(chosen->first, chosen->second);
    };
    return value;
  };
  option("log-level", applied(value_of(chosen->first)), "The least that is logged");
  option("log-format", applied(value_of(chosen->second)), "The form of log lines");
  return *this;
}

Command& Command::example(std::string line) {
  examples_.push_back(std::move(line));
  return *this;
}

Command& Command::details(std::string text) {
  details_ = std::move(text);
  return *this;
}

Command& Command::action(std::function<int()> work) {
  action_ = std::move(work);
  return *this;
}

int run(const Command& program, int argc, const char* const* argv) {
  return Invocation(program).run(argc, argv);
}

}  // namespace rota::flags
