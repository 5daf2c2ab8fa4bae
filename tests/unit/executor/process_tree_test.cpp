#include "executor/process_tree.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "executor/file.hpp"
#include "executor/spawn.hpp"
#include "tests/support/catch.hpp"

namespace rota::executor {

TEST_CASE("a process that has taken over a task's id is left alone") {
  const File nowhere("/dev/null", O_WRONLY);
  const std::uint64_t before = boot_ticks();
  const pid_t pid = spawn({.arguments = {"/bin/sleep", "60"}}, nowhere.descriptor());
  const auto end_tree_of = [](const TreeRoot& root) {
    TreeKiller killer(ProcessTree({root}), 1min);
    for (Duration pause; (pause = killer.step()) > 0ms;) std::this_thread::sleep_for(pause);
    return killer.found();
  };
  CHECK(end_tree_of({"mark", pid, 0, before - 1}) == 0);
  CHECK(end_tree_of({"mark", pid, before, boot_ticks()}) == 1);

  ::kill(pid, SIGKILL);
  int status = 0;
  ::waitpid(pid, &status, 0);
  CHECK(WTERMSIG(status) == SIGTERM);
}

}  // namespace rota::executor
