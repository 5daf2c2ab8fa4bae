// An executor with handlers of its own.
//
//   ROTA_TOKEN=... example-executor URL GROUP [ID]

#include <cstdlib>
#include <iostream>
#include <rota/executor.hpp>
#include <stdexcept>
#include <string>

namespace {

/// Counts up to the run's params, ten numbers a second.
void count(rota::executor::Context& run) {
  const int total = std::atoi(run.params().c_str());
  if (total <= 0) throw std::invalid_argument("params must be a positive number");
  for (int number = 1; number <= total; ++number) {
    if (!run.sleep_for(std::chrono::milliseconds(100))) return run.log("stopped early");
    run.log("counted " + std::to_string(number));
    run.progress(static_cast<int>(100.0 * number / total), "counting");
  }
  run.set_output(std::to_string(total));
}

}  // namespace

int main(int argc, char** argv) {
  const char* const token = std::getenv("ROTA_TOKEN");
  if (argc < 3 || token == nullptr) {
    std::cerr << "usage: ROTA_TOKEN=... example-executor URL GROUP [ID]\n";
    return 2;
  }
  try {
    rota::executor::Executor executor(
        {.schedulers = {argv[1]}, .group = argv[2], .token = token, .id = argc > 3 ? argv[3] : ""});
    executor.handle("count", count);
    executor.handle_inline("greet", [](auto& run) { run.log("hello, " + run.params()); });
    executor.run();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
