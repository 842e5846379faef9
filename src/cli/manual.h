#pragma once

// The man page and the shells' completions, from the same definitions as --help.

#include <string>
#include <vector>

namespace sonde::cli {

struct Grammar {
  struct Option {
    std::vector<std::string> names;  // with their dashes; none for an argument
    std::string value;               // what it takes, or the argument's name
    std::vector<std::string> choices;
    std::string help;
  };
  struct Verb {
    std::string name;
    std::string summary;
    std::vector<std::string> examples;
    std::vector<Option> options;
  };
  std::string summary;
  std::vector<Verb> verbs;
};

enum class Shell : uint8_t { bash, zsh, fish };

std::string man_page(const Grammar& grammar);
std::string completion(const Grammar& grammar, Shell shell);

}  // namespace sonde::cli
