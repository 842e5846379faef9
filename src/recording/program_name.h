#pragma once

#include <string>

#include "binary/files.h"

namespace sonde {

// What to call a program, from its NUL-separated command line: the assembly that a host runs, or else the
// executable. Other arguments may hold secrets, and are never kept.
inline std::string program_name(std::string_view command_line) {
  const auto next_argument = [&] {
    const std::string_view argument = command_line.substr(0, command_line.find('\0'));
    command_line.remove_prefix(std::min(argument.size() + 1, command_line.size()));
    return base_name(argument);
  };
  std::string executable = next_argument();
  const bool is_host =
      executable == "dotnet" || executable == "mono" || executable == "mono-sgen" || executable == "cli";
  while (is_host && !command_line.empty()) {
    if (std::string argument = next_argument(); argument.ends_with(".dll") || argument.ends_with(".exe"))
      return argument;
  }
  return executable;
}

}  // namespace sonde
