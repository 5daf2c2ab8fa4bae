#include "scheduler/cli/crontab.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "common/text.hpp"
#include "scheduler/cli/client.hpp"
#include "scheduler/core/schedule.hpp"

namespace rota::cli {
namespace {

std::string_view take_word(std::string_view& rest) {
  const std::string_view word = rest.substr(0, rest.find_first_of(" \t"));
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t", word.size()), rest.size()));
  return word;
}

std::string unquoted(std::string_view text) {
  text = trim_blanks(text);
  const bool quoted =
      text.size() > 1 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return std::string(quoted ? text.substr(1, text.size() - 2) : text);
}

struct CronCommand {
  std::string command;
  std::optional<std::string> input;
};

/// The first `%` starts standard input, in which each further one is a newline. `\%` is a `%`.
CronCommand split_at_percent(std::string_view text) {
  CronCommand split;
  for (std::size_t i = 0; i < text.size(); ++i) {
    std::string& out = split.input ? *split.input : split.command;
    const std::string_view pair = text.substr(i, 2);
    if (pair == "\\%" || (pair == "\\\\" && !split.input)) {
      out += text[++i];
    } else if (text[i] != '%' || split.input) {
      out += text[i] == '%' ? '\n' : text[i];
    } else {
      split.input.emplace();
    }
  }
  if (split.input && !split.input->empty() && !split.input->ends_with('\n')) *split.input += '\n';
  return split;
}

class CrontabReader {
 public:
  CrontabReader(const std::string& timezone, const std::string& user) : default_zone_(timezone) {
    next_.timezone = timezone;
    next_.user = user;
    next_.env = {{"PATH", "/usr/bin:/bin"}, {"SHELL", "/bin/sh"}};
  }

  void read(std::string_view line) {
    ++next_.line;
    const std::string_view text = line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
    if (text.starts_with('#')) return read_comment(text);
    const std::size_t equals = text.find('=');
    const std::string_view name = trim_blanks(text.substr(0, equals));
    try {
      if (equals != std::string::npos && name.find_first_of(" \t") == std::string::npos) {
        read_variable(unquoted(name), unquoted(text.substr(equals + 1)));
      } else if (!trim_blanks(text).empty()) {
        read_entry(text);
      }
    } catch (const Error& error) {
      crontab_.remarks.push_back({next_.line, "left out: " + error.message(), true});
    }
    next_.comment.clear();
  }

  Crontab take() { return std::move(crontab_); }

 private:
  void remark(std::string message) { crontab_.remarks.push_back({next_.line, std::move(message)}); }

  void read_comment(std::string_view text) {
    text = trim_blanks(text.substr(std::min(text.find_first_not_of('#'), text.size())));
    // Neither a disabled entry nor the usual heading describes the entry below it.
    const bool describes = text.find_first_of("*@|") != 0 &&
                           text.find(" * ") == std::string::npos && !text.starts_with("m h ");
    next_.comment = describes ? utf8_prefix(text, 1000) : "";
  }

  void read_variable(const std::string& name, const std::string& value) {
    const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ||
        !std::ranges::all_of(name, is_word) || name.starts_with("ROTA_")) {
      throw Error(Cause::invalid, fmt::format("a job cannot have a variable named \"{}\"", name));
    }
    if (name == "LOGNAME") return remark("LOGNAME is ignored, as cron ignores it");
    if (name == "CRON_TZ") next_.timezone = value.empty() ? default_zone_ : value;
    if (name == "RANDOM_DELAY") read_random_delay(value);
    if (name == "MAILTO") read_mail_to(value);
    if (name == "MAILFROM" || name.starts_with("CONTENT_T")) {
      remark(name + " has no effect on alerts; the email channel decides");
    }
    if (name == "TZ") remark("TZ reaches the commands but, as in cron, does not move the schedule");
    if (name == "PATH" && value.find('$') != std::string::npos) {
      remark("as in cron, $ in PATH is not expanded");
    }
    set_value(next_.env, name, value);
  }

  void read_random_delay(const std::string& minutes) {
    next_.jitter =
        minutes.empty() || minutes == "0" ? "" : format_duration(parse_duration(minutes + 'm'));
    remark("RANDOM_DELAY becomes jitter, which differs for each fire");
  }

  void read_mail_to(const std::string& value) {
    auto& addresses = next_.mail_to.emplace();
    for (const std::string_view piece : split_at(value, ',')) {
      const std::string address(trim_blanks(piece));
      if (address.find('@') != std::string::npos) {
        addresses.push_back(address);
      } else if (!address.empty()) {
        remark(fmt::format("MAILTO: \"{}\" is a local mailbox, which gets no alerts", address));
      }
    }
    if (!addresses.empty()) {
      remark(
          "MAILTO gets an alert when a run fails, not a mail for all output; that is in the log");
    } else if (!value.empty()) {
      next_.mail_to.reset();
    }
  }

  void read_entry(std::string_view rest) {
    CrontabEntry entry = next_;
    entry.cron = take_word(rest);
    for (int i = 0; i < 4 && !entry.cron.starts_with('@'); ++i) {
      entry.cron.append(" ").append(take_word(rest));
    }
    if (entry.user.empty()) entry.user = take_word(rest);
    const CronCommand split = split_at_percent(rest);
    if (trim_blanks(split.command).empty()) {
      throw Error(Cause::invalid, next_.user.empty()
                                      ? "it needs five time fields, a user and a command"
                                      : "it needs five time fields and a command");
    }
    if (rest.starts_with("* ") || rest.starts_with("? ")) {
      throw Error(Cause::invalid, "it has more than five time fields");
    }
    if (entry.user.find_first_of("/*?") != std::string::npos) {
      throw Error(Cause::invalid, fmt::format("\"{}\" is not a user's name", entry.user));
    }
    if (entry.cron == "@reboot") {
      remark("@reboot has no equivalent, so this job has no schedule; trigger it at boot");
      entry.cron.clear();
    } else {
      check_cron(entry.cron, entry.timezone);
    }
    if (rest.find("\\\\") != std::string::npos) {
      remark("\\\\ is read as one backslash, as Debian's cron does; cronie keeps both");
    }
    entry.written = trim_blanks(split.command);
    entry.command = command_for(split);
    crontab_.entries.push_back(std::move(entry));
  }

  std::string command_for(const CronCommand& split) const {
    const std::string& shell = *find_value(next_.env, "SHELL");
    if (shell == "/bin/sh" && !split.input) return split.command;
    const std::string call = shell_quoted(shell) + " -c " + shell_quoted(split.command);
    return split.input ? "printf %s " + shell_quoted(*split.input) + " | " + call : "exec " + call;
  }

  std::string default_zone_;
  /// What the lines so far have set for the next entry.
  CrontabEntry next_;
  Crontab crontab_;
};

}  // namespace

void check_cron(const std::string& cron, const std::string& timezone) {
  JsonWriter json;
  json.begin_object().field("cron", cron).field("timezone", timezone).end_object();
  Schedule::read(Answer(json.take()));
}

Crontab read_crontab(std::string_view text, const std::string& timezone, const std::string& user) {
  CrontabReader reader(timezone, user);
  for (const std::string_view line : split_at(text, '\n')) reader.read(line);
  return reader.take();
}

}  // namespace rota::cli
