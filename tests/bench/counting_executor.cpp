// The agent's own library with one handler, `count`, that notes when each run arrived.
//
//   counting_executor URL GROUP TOKEN DATA ID [COPIES]
//
// With COPIES it is that many executors, named ID-0 and so on.

#include <algorithm>
#include <csignal>
#include <deque>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "rota/executor.hpp"
#include "tests/bench/arrivals.hpp"

namespace {

/// Its parameters say how many items, and of how many bytes.
void publish_list(rota::executor::Context& run) {
  std::size_t count = 0;
  std::size_t bytes = 0;
  std::istringstream(run.params()) >> count >> bytes;
  std::string list;
  for (std::size_t i = 0; i < count; ++i) {
    std::string item = std::to_string(i);
    item.resize(bytes, '.');
    list.append(item) += '\n';
  }
  run.set_output(list);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 6) return 2;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const int copies = argc > 6 ? std::stoi(arguments[5]) : 1;

  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);

  rota::bench::Arrivals arrivals;
  std::deque<rota::executor::Executor> executors;
  std::vector<std::thread> threads;
  for (int copy = 0; copy < copies; ++copy) {
    const std::string id = copies == 1 ? arguments[4] : arguments[4] + "-" + std::to_string(copy);
    auto& executor = executors.emplace_back(
        rota::executor::Options{.schedulers = {arguments[0]},
                                .group = arguments[1],
                                .token = arguments[2],
                                .id = id,
                                .data = arguments[3] + "/" + id,
                                .handler_slots = 65'536,  // As in rota-executor.
                                .drain_on_signals = false});
    executor.handle_inline("count", [&](auto& run) { arrivals.record(run.scheduled_at()); });
    executor.handle_inline("echo", [&](auto& run) {
      arrivals.record(run.scheduled_at());
      run.set_output(*run.item());
    });
    executor.handle("list", publish_list);
    executor.handle("lines", [](auto& run) {
      run.set_output(std::to_string(1 + std::ranges::count(run.inputs().at(0).second, '\n')));
    });
    threads.emplace_back([&executor] { executor.run(); });
  }

  int received = 0;
  sigwait(&stop, &received);
  arrivals.print();
  for (auto& executor : executors) executor.drain();
  for (std::thread& thread : threads) thread.join();
}
