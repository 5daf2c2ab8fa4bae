#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/text.hpp"

/// Reads a crontab the way that cron does.
namespace rota::cli {

struct CrontabEntry {
  int line = 0;
  /// Five fields or an `@` form. Empty for `@reboot`.
  std::string cron;
  std::string timezone;
  /// RANDOM_DELAY, as a duration.
  std::string jitter;
  std::string user;
  /// For /bin/sh, with the crontab's SHELL and the text after `%` worked in.
  std::string command;
  /// The command as written, up to `%`.
  std::string written;
  /// The comment just above it.
  std::string comment;
  TextMap env;
  /// Absent without MAILTO, and empty if MAILTO is.
  std::optional<std::vector<std::string>> mail_to;
};

/// A line that cannot be carried over as it is.
struct CrontabRemark {
  int line = 0;
  std::string message;
  /// No job stands for it.
  bool left_out = false;
};

struct Crontab {
  std::vector<CrontabEntry> entries;
  std::vector<CrontabRemark> remarks;
};

/// `user` owns the crontab. Empty means a system crontab, with a user column.
Crontab read_crontab(std::string_view text, const std::string& timezone, const std::string& user);

/// Throws an Error unless Rota takes this expression in this zone.
void check_cron(const std::string& cron, const std::string& timezone);

}  // namespace rota::cli
