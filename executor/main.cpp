#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <rota/executor.hpp>

#include "common/flags.hpp"
#include "common/phrases.hpp"
#include "common/protocol.hpp"
#include "executor/file.hpp"
#include "executor/keeper.hpp"
#include "executor/keeper_protocol.hpp"
#include "executor/link.hpp"
#include "executor/reloader.hpp"
#include "executor/settings.hpp"

namespace {

namespace flags = rota::flags;
using rota::executor::Options;
using Commands = std::map<std::string, std::string>;

/// As the first process of a container, it inherits every orphan. So it stays behind to collect
/// them and to pass signals on, and returns only in a child.
void act_as_init() {
  sigset_t awaited;
  sigset_t before;
  sigemptyset(&awaited);
  for (const int number : {SIGCHLD, SIGTERM, SIGINT, SIGHUP}) sigaddset(&awaited, number);
  sigprocmask(SIG_BLOCK, &awaited, &before);
  const pid_t agent = fork();
  if (agent < 0) rota::executor::throw_errno("cannot start a process");
  if (agent == 0) {
    setpgid(0, 0);  // Or a Ctrl-C would arrive twice.
    std::signal(SIGTTOU, SIG_IGN);
    sigprocmask(SIG_SETMASK, &before, nullptr);
    return;
  }
  for (;;) {
    const int number = sigwaitinfo(&awaited, nullptr);
    if (number > 0 && number != SIGCHLD) kill(agent, number);
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == agent) _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    }
  }
}

/// Then the container ends with this process, and nobody could adopt its tasks.
bool is_under_own_init() {
  const auto name_of = [](const char* file) {
    return rota::executor::File(file, O_RDONLY).read(64);
  };
  return getppid() == 1 && name_of("/proc/1/comm") == name_of("/proc/self/comm");
}

int check_settings(const Options& given) {
  const Options options = rota::executor::complete(given);
  rota::executor::reserve_descriptors(options.slots);
  std::filesystem::path folder = std::filesystem::absolute(options.data);
  for (std::error_code failure; !std::filesystem::exists(folder, failure);)
    folder = folder.parent_path();
  if (access((folder / ".").c_str(), W_OK) != 0)
    rota::executor::throw_errno("cannot write to the data folder " + options.data.string());
  rota::http::Loop loop;
  const rota::executor::Link usable(loop, options);
  loop.stop();
  return 0;
}

int run_agent(Options options, const Commands& commands, char** arguments) {
  // Keeps the token, in this process's environment and memory, from tasks of the same user.
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  if (getpid() == 1) act_as_init();

  options.keeper = "/proc/self/exe";  // This very version, even after an upgrade.
  options.leave_tasks = !is_under_own_init();

  rota::executor::Executor executor(options);
  for (const auto& [name, command] : commands) executor.handle_command(name, command);
  const rota::executor::Reloader reloader(arguments, [&executor] { executor.hand_over(); });
  executor.run();
  if (executor.has_handed_over()) reloader.start_again();
  return 0;
}

void read_handlers(rota::JsonValue handlers, Commands& commands) {
  if (handlers.is_null()) return;
  handlers.each_member([&commands](std::string_view name, rota::JsonValue handler) {
    if (name == "noop") handler.fail(rota::Phrase::verbatim("is built in; choose another name"));
    if (handler.is_object()) handler.allow_only({"command"});
    const rota::JsonValue command = handler.is_object() ? handler.at("command") : handler;
    if (!command.is_text() || command.view().empty())
      command.fail(rota::Phrase::verbatim("must be a shell command"));
    if (!commands.emplace(name, command.text()).second) handler.fail(rota::phrases::repeated());
  });
}

void describe_connection(flags::Command& program, Options& options) {
  program.option("scheduler", options.schedulers, "The scheduler's URL, or several with commas")
      .value_name("URL")
      .required();
  program.option("group", options.group, "The group to join").value_name("NAME").required();
  program.secret("token", options.token, "The group's executor token").required();
  program.option("id", options.id, "Unique in the group (default: the host name)").value_name("ID");
  program
      .option("data", options.data,
              "Keeps undelivered results (default: under ~/.local/state/rota-executor)")
      .value_name("DIR");
  program.option("ca-file", options.ca_file, "Certificates to trust for the scheduler")
      .value_name("FILE");
  program.option("weight", flags::between(options.weight, 1, rota::max_weight),
                 "This executor's share of the ring");
  program.option("label", options.labels, "A label for jobs' executor_labels to match");
}

void describe_tasks(flags::Command& program, Options& options) {
  program.option("slots", flags::between(options.slots, 1, rota::max_slots),
                 "How many processes and HTTP calls run at once");
  program.option("only-handlers", options.only_handlers,
                 "Run nothing but the handlers that the configuration file names");
  program.option("allow-user", options.users, "A user that jobs may run as").value_name("NAME");
  program
      .option("default-user", options.default_user,
              "Who runs a job that names no user (default: for root, the first allowed user)")
      .value_name("NAME");
  program.option("allow-workdir", options.workdirs, "Keep jobs' workdir within this folder")
      .value_name("DIR");
  program
      .option("allow-env", options.variables, "With --only-handlers, a variable that jobs may set")
      .value_name("NAME");
  program.option("task-ca-file", options.task_ca_file, "Certificates to trust for HTTP tasks")
      .value_name("FILE");
  program.option("drain-timeout", options.drain_timeout,
                 "How long SIGTERM waits for tasks, before it leaves them for the next start");
  program.option("kill-timeout", options.kill_timeout,
                 "The time between SIGTERM and SIGKILL for a task that has to stop");
  program.option("spool-size", flags::size_in_bytes(options.max_spool_bytes),
                 "Disk space for logs that the scheduler has yet to take");
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 2 && argv[1] == rota::executor::keeper_argument) return rota::executor::run_keeper();
  bool only_checks = false;
  Options options{.handler_slots = 65'536, .only_handlers = false};
  Commands commands;
  flags::Command program("rota-executor", "Runs the jobs of one group for a Rota scheduler");
  describe_connection(program, options);
  describe_tasks(program, options);
  program.option("check", only_checks, "Check the settings, and exit");
  program.configurable()
      .section("handlers", [&](rota::JsonValue handlers) { read_handlers(handlers, commands); })
      .log_options()
      .example("ROTA_TOKEN=... rota-executor --scheduler http://127.0.0.1:8080 --group billing")
      .example("rota-executor --config /etc/rota/executor.yaml")
      .action([&] {
        return only_checks ? check_settings(options) : run_agent(options, commands, argv);
      });
  return flags::run(program, argc, argv);
}
