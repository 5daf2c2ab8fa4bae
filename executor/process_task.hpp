#pragma once

#include <optional>
#include <string>
#include <vector>

#include "executor/data_folder.hpp"
#include "executor/execution.hpp"
#include "executor/spawn.hpp"
#include "executor/task_files.hpp"

namespace rota::executor {

/// This process's variables without its settings and its token: each name, with its `NAME=value`.
TextMap inheritable_variables(const std::string& token);

/// Runs commands and scripts, with the user, folder and variables that the options allow.
/// Its members block until the process has ended, throw if it failed, and suit any thread.
class ProcessTasks {
 public:
  /// `cgroup` is from claim_cgroup().
  ProcessTasks(const Options& options, DataFolder& folder, std::filesystem::path cgroup);

  void run_command(Execution& run, std::string_view command) const;
  void run_script(Execution& run) const;

 private:
  using Arguments = std::function<std::vector<std::string>(TaskFiles&)>;

  void run_process(Execution& run, const Arguments& arguments) const;
  std::optional<Account> choose_account(std::string user) const;
  std::string choose_workdir(std::string workdir, const std::optional<Account>& account) const;
  TextMap job_variables(const Start& start, const std::optional<Account>& account) const;

  const Options& options_;
  DataFolder& folder_;
  std::filesystem::path cgroup_;
  TextMap inherited_;
};

}  // namespace rota::executor
