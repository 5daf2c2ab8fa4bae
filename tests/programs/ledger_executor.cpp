// An executor whose tasks are cheap, and write to the ledger of tests/support/ledger.js before
// they report. It takes rota-executor's --scheduler, --group, --id and --data, and ROTA_TOKEN.
//
// The handler `note` only writes. `work` also waits until the file $GATE exists, and then for
// $WORK_MS milliseconds.

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>

#include "common/time.hpp"
#include "rota/executor.hpp"

namespace {

using rota::executor::Context;

std::string entry(std::string_view step, const Context& run) {
  return fmt::format("{} {} {} {} {} {}\n", step, run.job_id(),
                     rota::format_time(run.scheduled_at()), run.run_id(),
                     rota::to_millis(rota::wall_now()), run.params());
}

/// One write, so that neither another executor nor a kill can split it.
void append(const Context& run, const std::string& text) {
  std::ofstream ledger(std::string(run.env("LEDGER")), std::ios::app);
  if (!(ledger << text << std::flush)) throw std::runtime_error("cannot write to the ledger");
}

void note(Context& run) { append(run, entry("start", run) + entry("end", run)); }

void work(Context& run) {
  append(run, entry("start", run));
  const std::filesystem::path gate = run.env("GATE");
  while (!gate.empty() && !exists(gate)) {
    if (!run.sleep_for(std::chrono::milliseconds(20))) break;
  }
  run.sleep_for(std::chrono::milliseconds(std::stoi(std::string(run.env("WORK_MS")))));
  append(run, entry("end", run));
}

}  // namespace

int main(int argc, char** argv) {
  std::map<std::string, std::string> flags;
  for (int i = 1; i + 1 < argc; i += 2) flags[argv[i]] = argv[i + 1];
  const char* token = std::getenv("ROTA_TOKEN");
  if (token == nullptr) return 2;

  rota::executor::Options options;
  std::istringstream urls(flags["--scheduler"]);
  for (std::string url; std::getline(urls, url, ',');) options.schedulers.push_back(url);
  options.group = flags["--group"];
  options.token = token;
  options.id = flags["--id"];
  options.data = flags["--data"];
  options.handler_slots = 256;  // A kill then loses few runs, even of a small test.

  rota::executor::Executor executor(options);
  executor.handle_inline("note", note);
  executor.handle("work", work);
  executor.run();
}
