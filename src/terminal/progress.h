#pragma once

#include <functional>
#include <string>
#include <thread>

namespace sonde {

// False in a pipe, on a dumb terminal, or with NO_COLOR set: then nothing but plain lines may be written.
bool is_lively_terminal(int fd);

// Says on standard error what is going on and for how long, once it has taken a moment, and then clears it
// away.
class Progress {
 public:
  enum class Place : bool { line, title };
  using Describe = std::function<std::string()>;  // called on another thread

  static Describe saying(std::string text) {
    return [text = std::move(text)] { return text; };
  }
  explicit Progress(Describe describe, Place place = Place::line);

 private:
  std::jthread thread_;
};

}  // namespace sonde
