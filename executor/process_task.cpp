#include "executor/process_task.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include "common/json_writer.hpp"
#include "executor/script.hpp"
#include "executor/settings.hpp"
#include "executor/supervisor.hpp"

namespace rota::executor {
namespace {

/// Linux takes 128 KiB in one variable.
constexpr std::size_t max_inputs_variable_bytes = 100 << 10;

bool lies_within(const std::filesystem::path& path, const std::string& folder) {
  std::error_code failure;
  const auto relative = path.lexically_relative(std::filesystem::canonical(folder, failure));
  return !failure && !relative.empty() && *relative.begin() != "..";
}

/// As one JSON object, a part at a time, so that large inputs are not in memory twice.
void write_inputs(const TextMap& inputs, const TaskFiles::Append& append) {
  constexpr std::size_t part_bytes = 64 << 10;
  std::string json = "{";
  for (const auto& input : inputs) {
    if (&input != &inputs.front()) json += ',';
    json.append(JsonWriter().key(input.first).take()) += '"';
    for (std::string_view rest = input.second; !rest.empty();) {
      const std::string_view part = utf8_prefix(rest, part_bytes);
      const std::string quoted = JsonWriter().value(part).take();
      json.append(quoted, 1, quoted.size() - 2);
      rest.remove_prefix(part.size());
      if (json.size() >= part_bytes) append(std::exchange(json, {}));
    }
    json += '"';
  }
  append(json + '}');
}

void add_input_variables(TextMap& variables, Execution& run, TaskFiles& files) {
  const TextMap inputs = std::exchange(run.inputs, {});
  if (run.start.flow != 0 || !inputs.empty()) {
    const auto fill = [&inputs](const TaskFiles::Append& append) { write_inputs(inputs, append); };
    set_value(variables, "ROTA_INPUTS_FILE", files.write("inputs.json", fill));
  }
  if (size_of(inputs) > max_inputs_variable_bytes) return;
  std::string json = JsonWriter().value(inputs).take();
  if (json.size() <= max_inputs_variable_bytes)
    set_value(variables, "ROTA_INPUTS", std::move(json));
}

void add_run_variables(TextMap& variables, const Start& start, TaskFiles& files) {
  set_value(variables, "ROTA_JOB_ID", std::to_string(start.job));
  set_value(variables, "ROTA_JOB_NAME", start.job_name);
  set_value(variables, "ROTA_RUN_ID", std::to_string(start.run));
  set_value(variables, "ROTA_ATTEMPT", std::to_string(start.attempt));
  set_value(variables, "ROTA_SCHEDULED_AT", format_time(start.scheduled_at));
  set_value(variables, "ROTA_SCHEDULED_DATE", scheduled_date_of(start));
  set_value(variables, "ROTA_PARAMS", start.params);
  set_value(variables, "ROTA_FLOW_ID", start.flow != 0 ? std::to_string(start.flow) : "");
  set_value(variables, "ROTA_FLOW_PARAMS", start.flow_params);
  set_value(variables, "ROTA_SHARD_INDEX", std::to_string(start.shard_index));
  set_value(variables, "ROTA_SHARD_TOTAL", std::to_string(start.shard_total));
  set_value(variables, "ROTA_PROGRESS", files.reserve(progress_file));
  set_value(variables, "ROTA_OUTPUT", files.reserve(output_file));
  if (!start.item) return;
  // The task would get only its beginning, which may well name something else.
  if (start.item->find('\0') != std::string::npos)
    throw std::runtime_error("the item contains NUL, which ROTA_ITEM cannot hold");
  set_value(variables, "ROTA_ITEM", *start.item);
}

}  // namespace

TextMap inheritable_variables(const std::string& token) {
  TextMap variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const std::string_view name = variable.substr(0, variable.find('='));
    const bool is_token = !token.empty() && variable.substr(name.size()) == "=" + token;
    if (!name.starts_with("ROTA_") && !is_token) variables.emplace_back(name, variable);
  }
  return variables;
}

ProcessTasks::ProcessTasks(const Options& options, DataFolder& folder, std::filesystem::path cgroup)
    : options_(options),
      folder_(folder),
      cgroup_(std::move(cgroup)),
      inherited_(inheritable_variables(options.token)) {}

void ProcessTasks::run_command(Execution& run, std::string_view command) const {
  run_process(run, [command](TaskFiles&) {
    return std::vector<std::string>{"/bin/sh", "-c", without_windows_marks(command)};
  });
}

void ProcessTasks::run_script(Execution& run) const {
  run_process(run, [&task = std::get<ScriptTask>(run.start.task)](TaskFiles& files) {
    const std::string script = without_windows_marks(task.script);
    Interpreter interpreter = choose_interpreter(task.interpreter, script);
    interpreter.arguments.push_back(files.write(interpreter.file_name, script));
    return std::move(interpreter.arguments);
  });
}

void ProcessTasks::run_process(Execution& run, const Arguments& arguments) const {
  const Start& start = run.start;
  const std::optional<Account> account = choose_account(start.user);
  Launch launch{.workdir = choose_workdir(start.workdir, account)};
  if (account && account->uid != ::geteuid()) launch.account = &*account;
  TextMap variables = job_variables(start, account);

  DataFolder::Entry entry(folder_);
  std::optional<TaskFiles> files;
  std::optional<TaskCgroup> cgroup;
  try {
    launch.arguments = arguments(files.emplace(folder_, entry.root().mark, launch.account));
    add_run_variables(variables, start, *files);
    add_input_variables(variables, run, *files);
    if (start.limits != Limits() && !cgroup_.empty())
      launch.cgroup = cgroup.emplace(cgroup_, entry.root().mark, start.limits).entrance();
  } catch (const std::system_error& error) {
    throw NeverBegan(error.what());
  }
  if (start.limits.millicpus != 0 && !cgroup)
    throw NeverBegan("this executor has no cgroup in which to limit cpus");
  set_value(variables, "ROTA_EXECUTOR_ID", options_.id);
  set_value(variables, std::string(tree_variable), entry.root().mark);

  for (const auto& [name, variable] : inherited_) {
    // The executor's variables may hold its own user's credentials.
    const bool harmless =
        name == "PATH" || name == "TZ" || name == "LANG" || name.starts_with("LC_");
    if ((launch.account == nullptr || harmless) && find_value(variables, name) == nullptr) {
      launch.environment.push_back(variable.c_str());
    }
  }
  for (auto& [name, value] : variables) {
    launch.environment.push_back(value.insert(0, name + '=').c_str());
  }
  supervise(run, launch, entry, *files, cgroup ? &*cgroup : nullptr, options_.kill_timeout);
}

std::optional<Account> ProcessTasks::choose_account(std::string user) const {
  if (user.empty()) user = options_.default_user;
  if (user.empty()) return {};
  std::optional<Account> account = find_account(user);
  if (account && account->uid == ::geteuid() && offers_own_user(options_)) return account;
  if (std::ranges::count(options_.users, user) == 0) {
    throw NeverBegan(fmt::format(
        "this executor does not run jobs as the user {0}; start it with --allow-user {0}", user));
  }
  if (!account) throw NeverBegan(fmt::format("this host has no user {}", user));
  return account;
}

std::string ProcessTasks::choose_workdir(std::string workdir,
                                         const std::optional<Account>& account) const {
  if (workdir == "~" || workdir.starts_with("~/")) {
    if (const auto owner = account ? account : own_account()) workdir.replace(0, 1, owner->home);
  }
  if (workdir.empty() || (options_.workdirs.empty() && !options_.only_handlers)) return workdir;

  std::error_code failure;
  const auto real = std::filesystem::weakly_canonical(std::filesystem::absolute(workdir), failure);
  if (failure || std::ranges::none_of(options_.workdirs, [&real](const std::string& folder) {
        return lies_within(real, folder);
      })) {
    throw NeverBegan(fmt::format(
        "this executor does not allow the workdir {}; start it with --allow-workdir", workdir));
  }
  return real;
}

TextMap ProcessTasks::job_variables(const Start& start,
                                    const std::optional<Account>& account) const {
  TextMap variables;
  if (account)
    variables = {{"HOME", account->home}, {"LOGNAME", account->name}, {"USER", account->name}};
  for (const TextMap* given : {&start.env, &start.secret_env}) {
    for (const auto& [name, value] : *given) {
      if (name.find('=') != std::string::npos) {
        throw std::runtime_error(fmt::format("\"{}\" cannot be the name of a variable", name));
      }
      // PATH, LD_PRELOAD and many more would let a job run code of its own choice.
      if (options_.only_handlers && std::ranges::count(options_.variables, name) == 0) {
        throw NeverBegan(fmt::format(
            "this executor does not let jobs set {0}; start it with --allow-env {0}", name));
      }
      set_value(variables, name, value);
    }
  }
  return variables;
}

}  // namespace rota::executor
