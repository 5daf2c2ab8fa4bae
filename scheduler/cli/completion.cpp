#include <algorithm>
#include <map>
#include <set>

#include "scheduler/cli/commands.hpp"
#include "scheduler/cli/output.hpp"

namespace rota::cli {
namespace {

// Each script hands the words so far to `rota completion --for`, and offers files if that
// prints nothing. Job names are other people's text, so none of the scripts expands them.
const std::map<std::string, std::string_view> completion_scripts = {
    {"bash", R"(_rota() {
  local word request=()
  for word in "${COMP_WORDS[@]:1:COMP_CWORD}"; do request+=("--for=:$word"); done
  COMPREPLY=()
  while IFS= read -r word; do
    printf -v word %q "$word"
    COMPREPLY+=("$word")
  done < <("${COMP_WORDS[0]}" completion "${request[@]}" 2>/dev/null)
}
complete -o default -F _rota rota
)"},
    {"zsh", R"zsh(#compdef rota
_rota() {
  local word
  local -a request found
  for word in "${(@)words[2,CURRENT]}"; do request+=("--for=:${(Q)word}"); done
  found=(${(f)"$("${words[1]}" completion "${request[@]}" 2>/dev/null)"})
  if (( ${#found} )); then compadd -a found; else _files; fi
}
if [[ ${funcstack[1]} == _rota ]]; then _rota; else compdef _rota rota; fi
)zsh"},
    {"fish", R"(function __rota_complete
  set -l words (commandline -opc)
  set -l current (commandline -ct)
  set -l found ($words[1] completion --for=:$words[2..] "--for=:$current" 2>/dev/null)
  if set -q found[1]
    printf '%s\n' $found
  else
    __fish_complete_path "$current"
  end
end
complete -c rota -f -a '(__rota_complete)'
)"}};

/// Where a command line has got to.
class Cursor {
 public:
  explicit Cursor(const flags::Command& root) : command_(&root) {}

  void pass(const std::string& word) {
    if (std::exchange(awaited_, nullptr) != nullptr) return;
    for (const flags::Command& child : command_->commands()) {
      if (!child.is_called(word)) continue;
      command_ = &child;
      return;
    }
    if (!word.starts_with('-')) ++arguments_;
    for (const flags::Option& option : command_->options()) {
      const bool named =
          word == "--" + option.flag() || word == std::string{'-', option.short_name};
      if (named && option.value.arity != flags::Value::Arity::none) awaited_ = &option;
    }
  }

  std::vector<std::string> candidates(const std::string& partial) const {
    if (awaited_ != nullptr) return values_of(*awaited_);
    std::vector<std::string> words;
    if (partial.starts_with('-')) words.emplace_back("--help");
    if (command_->is_configurable() && !words.empty()) words.emplace_back("--config");
    std::size_t position = 0;
    for (const flags::Option& option : command_->options()) {
      const bool positional = option.form == flags::Option::Form::argument;
      if (partial.starts_with('-')) {
        if (!positional) words.push_back("--" + option.flag());
      } else if (positional &&
                 (position++ == arguments_ || option.value.arity == flags::Value::Arity::many)) {
        return values_of(option);
      }
    }
    for (const flags::Command& child : command_->commands()) words.push_back(child.name());
    return words;
  }

 private:
  static std::vector<std::string> values_of(const flags::Option& option) {
    return option.suggestions ? option.suggestions() : option.value.choices;
  }

  const flags::Command* command_;
  const flags::Option* awaited_ = nullptr;
  std::size_t arguments_ = 0;
};

void print_completions(const flags::Command& root, std::vector<std::string> words) {
  // The colon in front keeps an empty word from being lost on the way here.
  for (std::string& word : words) word.erase(0, 1);
  Cursor cursor(root);
  std::for_each(words.begin(), words.end() - 1,
                [&](const std::string& word) { cursor.pass(word); });
  const std::vector<std::string> found = cursor.candidates(words.back());
  for (const std::string& word : std::set(found.begin(), found.end())) {
    if (word.starts_with(words.back())) print_line(word);
  }
}

}  // namespace

void add_completion_command(flags::Command& rota) {
  auto& command = rota.command("completion", "Print a shell's completion script", other_heading);
  auto& shell = command.keep<std::string>();
  auto& words = command.keep<std::vector<std::string>>();
  command.argument("SHELL", shell, "bash, zsh or fish").suggest([] {
    return std::vector<std::string>{"bash", "zsh", "fish"};
  });
  command.option("for", words, "Used by the scripts: a word typed so far")
      .value_name(":WORD")
      .unsplit();
  command.example("source <(rota completion bash)")
      .example("source <(rota completion zsh)")
      .example("rota completion fish | source");
  command.action([&] {
    if (!words.empty()) return print_completions(rota, words), 0;
    const auto script = completion_scripts.find(shell);
    if (script != completion_scripts.end()) return print_raw(script->second), 0;
    note("rota: name a shell: bash, zsh or fish");
    return flags::usage_exit_code;
  });
}

}  // namespace rota::cli
