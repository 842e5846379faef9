#pragma once

#include <string>

#include "binary/files.h"

namespace sonde {

// What to call a program, from its NUL-separated command line: the assembly or script that a host runs, or
// else the executable. Other arguments may hold secrets, and are never kept.
inline std::string program_name(std::string_view command_line) {
  const auto next_argument = [&] {
    const std::string_view argument = command_line.substr(0, command_line.find('\0'));
    command_line.remove_prefix(std::min(argument.size() + 1, command_line.size()));
    return argument.starts_with('-') ? std::string(argument) : base_name(argument);
  };
  std::string executable = next_argument();
  const bool is_host =
      executable == "dotnet" || executable == "mono" || executable == "mono-sgen" || executable == "cli";
  // Node.js options may have scripts for values, which come before its own.
  for (std::string previous; (executable == "node" || executable == "nodejs") && !command_line.empty();) {
    std::string argument = next_argument();
    const bool is_value =
        previous == "-r" || previous == "--require" || previous == "--import" || previous == "--loader";
    if (argument == "-e" || argument == "-p" || argument == "--eval" || argument == "--print") break;
    if (!is_value && !argument.starts_with('-') &&
        (!previous.starts_with('-') || argument.ends_with("js") || argument.ends_with(".ts")))
      return argument;
    previous = argument;
  }
  while (is_host && !command_line.empty()) {
    if (std::string argument = next_argument(); argument.ends_with(".dll") || argument.ends_with(".exe"))
      return argument;
  }
  return executable;
}

}  // namespace sonde
