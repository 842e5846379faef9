#include <fcntl.h>
#include <spawn.h>

#include <filesystem>

#include "binary/error.h"
#include "binary/text.h"
#include "capture/launch.h"
#include "cli/verbs.h"

namespace sonde::cli {
namespace {

namespace fs = std::filesystem;

// In the current folder, since a sandboxed browser cannot read the temporary one.
std::string free_name(const std::string& recording) {
  const std::string stem = fs::weakly_canonical(recording).stem();
  std::string path = stem + ".html";
  for (int number = 2; fs::exists(fs::symlink_status(path)); ++number)
    path = fmt::format("{}-{}.html", stem, number);
  return path;
}

bool open_in_browser(std::string path) {
  const auto set = [](const char* name) { return getenv(name) != nullptr && *getenv(name) != '\0'; };
  if (!set("BROWSER") && !set("DISPLAY") && !set("WAYLAND_DISPLAY")) return false;
  auto browser = find_program(set("BROWSER") ? getenv("BROWSER") : "xdg-open");
  if (!browser) return false;
  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&quiet, fd, "/dev/null", O_RDWR, 0);
  // In a session of its own, so that it outlives the terminal.
  posix_spawnattr_t detached;
  posix_spawnattr_init(&detached);
  posix_spawnattr_setflags(&detached, POSIX_SPAWN_SETSID);
  char* arguments[] = {browser->data(), path.data(), nullptr};
  const bool started = posix_spawn(nullptr, arguments[0], &quiet, &detached, arguments, environ) == 0;
  posix_spawn_file_actions_destroy(&quiet);
  return started;
}

}  // namespace

int view(const ExportOptions& options) {
  ExportOptions page = options;
  page.format = "html";
  if (page.output.empty()) page.output = free_name(options.input.recording);
  export_recording(page);
  if (page.output == "-") return 0;
  const std::string path = fs::absolute(page.output);
  if (!open_in_browser(path)) tell("No browser is at hand. Open this file in one:\n");
  print(printable(path) + "\n");
  return 0;
}

}  // namespace sonde::cli
