#include "executor/reloader.hpp"

#include <spawn.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <vector>

#include "common/log.hpp"
#include "executor/file.hpp"

namespace rota::executor {

Reloader::Reloader(char** arguments, std::function<void()> reload)
    : arguments_(arguments),
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      program_(std::filesystem::absolute(reinterpret_cast<const char*>(::getauxval(AT_EXECFN)))) {
  sigset_t hang_up;
  ::sigemptyset(&hang_up);
  ::sigaddset(&hang_up, SIGHUP);
  // It stays blocked through exec, so one that comes meanwhile waits for the next program.
  ::pthread_sigmask(SIG_BLOCK, &hang_up, nullptr);
  listener_ = std::thread([this, hang_up, reload = std::move(reload)] {
    for (int number = 0; ::sigwait(&hang_up, &number) == 0 && !closing_;) {
      if (is_usable()) {
        reload();
      } else {
        log::error("not reloading, since {} cannot start with the present settings",
                   program_.string());
      }
    }
  });
}

Reloader::~Reloader() {
  closing_ = true;
  ::pthread_kill(listener_.native_handle(), SIGHUP);
  listener_.join();
}

bool Reloader::is_usable() const {
  std::string check = "--check";
  std::vector<char*> arguments;
  for (char** next = arguments_; *next != nullptr; ++next) arguments.push_back(*next);
  arguments.insert(arguments.end(), {check.data(), nullptr});
  pid_t pid = 0;
  if (::posix_spawn(&pid, program_.c_str(), nullptr, nullptr, arguments.data(), environ) != 0)
    return false;
  int status = 1;
  while (::waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

void Reloader::start_again() const {
  log::info("reloading {}", program_.string());
  ::execv(program_.c_str(), arguments_);
  throw_errno("cannot run " + program_.string());
}

}  // namespace rota::executor
