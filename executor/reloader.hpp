#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <thread>

namespace rota::executor {

/// Awaits SIGHUP. Make it before any other thread, which then leave that signal to it.
class Reloader {
 public:
  /// At each SIGHUP it has the program that is now installed check its settings, and if those are
  /// usable, calls `reload` on a thread of its own. `arguments` are main()'s.
  Reloader(char** arguments, std::function<void()> reload);
  ~Reloader();

  /// Becomes that program, under the same process id. Throws if it cannot.
  [[noreturn]] void start_again() const;

 private:
  bool is_usable() const;

  char** arguments_;
  /// As it was started, with its links unresolved, since an upgrade may change where they point.
  std::filesystem::path program_;
  std::atomic<bool> closing_ = false;
  std::thread listener_;
};

}  // namespace rota::executor
