#include "cli/manual.h"

#include <fmt/format.h>

#include "binary/text.h"

namespace sonde::cli {
namespace {

std::string roff(std::string_view text) { return "\\&" + with_backslashes(text, "-\\"); }

// With no reply, the shell completes file names.
std::string bash_completion(const Grammar& grammar) {
  std::vector<std::string> verbs;
  std::string values;
  std::string options;
  for (const Grammar::Verb& verb : grammar.verbs) {
    verbs.push_back(verb.name);
    std::vector<std::string> names;
    for (const Grammar::Option& option : verb.options) {
      names.insert(names.end(), option.names.begin(), option.names.end());
      for (const std::string& name : option.names.empty() ? std::vector{verb.name} : option.names) {
        if (option.value == "PID")
          values +=
              fmt::format("    '{} {}') words=$(sonde ps 2>/dev/null | awk 'NR > 1 {{ print $1 }}') ;;\n",
                          verb.name, name);
        if (!option.choices.empty())
          values +=
              fmt::format("    '{} {}') words='{}' ;;\n", verb.name, name, fmt::join(option.choices, " "));
      }
    }
    options += fmt::format("    '{} -'*) words='{}' ;;\n", verb.name, fmt::join(names, " "));
  }
  return fmt::format(R"sh(_sonde() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  ((COMP_CWORD == 1)) && words='{}'
  case "${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD-1]}}" in
{}  esac
  case "${{COMP_WORDS[1]}} $word" in
{}  esac
  # shellcheck disable=SC2207
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _sonde sonde
)sh",
                     fmt::join(verbs, " "), values, options);
}

std::string fish_completion(const Grammar& grammar) {
  std::string text;
  for (const Grammar::Verb& verb : grammar.verbs) {
    text += fmt::format("complete -c sonde -f -n __fish_use_subcommand -a {} -d '{}'\n", verb.name,
                        with_backslashes(verb.summary, "'\\"));
    for (const Grammar::Option& option : verb.options) {
      if (option.names.empty() && option.choices.empty()) continue;
      text += fmt::format("complete -c sonde -n '__fish_seen_subcommand_from {}'", verb.name);
      for (const std::string& name : option.names)
        text += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
      if (!option.value.empty())
        text += option.choices.empty() ? " -r" : fmt::format(" -x -a '{}'", fmt::join(option.choices, " "));
      text += fmt::format(" -d '{}'\n", with_backslashes(option.help, "'\\"));
    }
  }
  return text;
}

}  // namespace

std::string man_page(const Grammar& grammar) {
  std::string text = fmt::format(
      ".TH SONDE 1 \"\" \"sonde {}\"\n.SH NAME\nsonde \\- a sampling profiler for .NET, Mono and Node.js\n"
      ".SH SYNOPSIS\n.B sonde\n.I verb\n.RI [ options ]\n.SH DESCRIPTION\n{}\n.SH VERBS\n",
      SONDE_VERSION, roff(grammar.summary));
  for (const Grammar::Verb& verb : grammar.verbs) {
    text += fmt::format(".SS sonde {}\n{}.\n.PP\n.RS\n.nf\n", verb.name, roff(verb.summary));
    for (const std::string& example : verb.examples) text += roff(example) + "\n";
    text += ".fi\n.RE\n";
    for (const Grammar::Option& option : verb.options) {
      const std::string value = option.choices.empty() || option.choices.size() > 4
                                    ? option.value
                                    : fmt::format("{}", fmt::join(option.choices, "|"));
      text += fmt::format(".TP\n\\fB{}\\fR{}\\fI{}\\fR\n{}\n",
                          roff(fmt::format("{}", fmt::join(option.names, ", "))),
                          option.names.empty() ? "" : " ", roff(value), roff(option.help));
    }
  }
  return text +
         ".SH EXIT STATUS\n0 on success, 1 on an error, 2 for a mistake in the command line, and 3 when a "
         "comparison fails its limit.\n"
         "After running a command, it is that command's.\n";
}

std::string completion(const Grammar& grammar, Shell shell) {
  if (shell == Shell::fish) return fish_completion(grammar);
  return (shell == Shell::zsh ? "autoload -U +X bashcompinit && bashcompinit\n" : "") +
         bash_completion(grammar);
}

}  // namespace sonde::cli
