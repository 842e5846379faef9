#include "terminal/screen.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <sstream>

#include "binary/error.h"
#include "binary/files.h"
#include "terminal/progress.h"

namespace sonde {

Screen::Screen() : lively_(is_lively_terminal(STDOUT_FILENO)) {
  if (!lively_) return;
  if (termios modes{}; tcgetattr(STDIN_FILENO, &modes) == 0) {
    keyboard_ = modes;
    modes.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    modes.c_cc[VMIN] = modes.c_cc[VTIME] = 0;
    // Stopped, this could neither restore the terminal nor read the agent.
    modes.c_cc[VSUSP] = _POSIX_VDISABLE;
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
  }
  // The other screen, with no cursor and no wrapping.
  write_all(STDOUT_FILENO, "\x1B[?1049h\x1B[?25l\x1B[?7l");
}

Screen::~Screen() {
  if (lively_) write_all(STDOUT_FILENO, "\x1B[?7h\x1B[?25h\x1B[?1049l");
  if (keyboard_) tcsetattr(STDIN_FILENO, TCSANOW, &*keyboard_);
}

size_t Screen::rows() const {
  winsize size{};
  return lively_ && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row != 0 ? size.ws_row : 30;
}

void Screen::draw(const std::string& text) const {
  std::string out = lively_ ? "\x1B[H" : text + "\n";
  std::istringstream lines(lively_ ? text : "");
  std::string line;
  // The first line, and each after an empty one, is a heading.
  for (size_t row = 0, height = rows(); row < height; ++row) {
    const bool heading = line.empty();
    if (!std::getline(lines, line)) break;
    out += fmt::format("{}\x1B[K{}{}\x1B[m", row == 0 ? "" : "\n", heading ? "\x1B[1m" : "", line);
  }
  if (!write_all(STDOUT_FILENO, lively_ ? out + "\x1B[J" : out))
    throw Error("cannot write to standard output: {}.", system_cause());
}

bool Screen::asked_to_quit() const {
  for (char key = 0; keyboard_ && read(STDIN_FILENO, &key, 1) == 1;) {
    if (key == 'q' || key == 'Q' || key == CTRL('Z')) return true;
  }
  return false;
}

}  // namespace sonde
