#include "terminal/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <condition_variable>

#include "binary/files.h"

namespace sonde {

using namespace std::chrono_literals;

bool is_lively_terminal(int fd) {
  const char* plain = getenv("NO_COLOR");
  const char* terminal = getenv("TERM");
  return isatty(fd) != 0 && (plain == nullptr || *plain == '\0') && terminal != nullptr &&
         std::string_view(terminal) != "dumb";
}

Progress::Progress(Describe describe, Place place) {
  // A job in the background must not write over what the user is doing.
  if (!is_lively_terminal(STDERR_FILENO) || tcgetpgrp(STDERR_FILENO) != getpgrp()) return;
  thread_ = std::jthread([describe = std::move(describe), place](const std::stop_token& stop) {
    const auto start = std::chrono::steady_clock::now();
    std::mutex mutex;
    std::unique_lock lock(mutex);
    bool shown = false;
    while (
        !std::condition_variable_any().wait_for(lock, stop, 500ms, [&] { return stop.stop_requested(); })) {
      const std::string text =
          fmt::format("{}, {} s", describe(), (std::chrono::steady_clock::now() - start) / 1s);
      // The title is pushed on the terminal's stack first, and the line is kept from wrapping.
      write_all(STDERR_FILENO, place == Place::title
                                   ? fmt::format("{}\x1B]2;sonde: {}\a", shown ? "" : "\x1B[22;2t", text)
                                   : fmt::format("\r\x1B[?7l{}\x1B[K\x1B[?7h", text));
      shown = true;
    }
    if (shown) write_all(STDERR_FILENO, place == Place::title ? "\x1B]2;\a\x1B[23;2t" : "\r\x1B[K");
  });
}

}  // namespace sonde
