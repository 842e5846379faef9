#pragma once

#include <sys/types.h>

#include <string>

#include "capture/launch.h"

namespace sonde {

// A running process that Sonde can attach to, found out from /proc alone, without disturbing it.
struct Target {
  pid_t pid = 0;
  uid_t user = 0;
  std::string name;
  std::string runtime;        // ".NET 10.0.1"; just ".NET" when it is self-contained
  std::string socket_folder;  // as the process sees it
  std::string socket_name;
  CLibrary library = CLibrary::glibc;
  bool has_agent = false;
  bool has_seccomp_filter = false;

  // Throws Error, saying why this process cannot be profiled.
  static Target inspect(pid_t pid);

  bool is_dotnet() const { return runtime.starts_with(".NET"); }
  // `socket_folder` as we reach it.
  std::string outside_path() const;
};

}  // namespace sonde
