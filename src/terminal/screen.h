#pragma once

#include <termios.h>

#include <optional>
#include <string>

namespace sonde {

// A view that is drawn again and again. On a terminal it takes the whole screen, and puts everything back
// when it goes; elsewhere each one follows the last.
class Screen {
 public:
  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  size_t rows() const;
  void draw(const std::string& text) const;
  // True once the user has pressed q or Ctrl+Z. It does not wait.
  bool asked_to_quit() const;

 private:
  bool lively_;
  std::optional<termios> keyboard_;
};

}  // namespace sonde
