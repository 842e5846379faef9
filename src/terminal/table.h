#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "profile/profile.h"

namespace sonde {

// A value, and how it reads.
struct Cell {
  std::variant<std::monostate, bool, uint64_t, double, std::string> value;
  std::string text;

  static Cell words(std::string_view text) { return {std::string(text), std::string(text)}; }
  static Cell flag(bool set) { return {set, set ? "yes" : ""}; }
  static Cell number(uint64_t number);
  static Cell id(uint64_t id) { return {id, std::to_string(id)}; }
  static Cell time(uint64_t microseconds);
  static Cell size(uint64_t bytes);
  static Cell weight(Unit unit, uint64_t weight);
  static Cell share(uint64_t part, uint64_t whole);
};

struct Table {
  std::string name;
  std::vector<std::string> columns;
  std::vector<std::vector<Cell>> rows;
  size_t left_out = 0;

  // Adds a row for each item, up to `limit` if that is not 0.
  template <class Items, class Row>
  Table& fill(const Items& items, size_t limit, Row row) {
    for (const auto& item : items)
      limit == 0 || rows.size() < limit ? rows.push_back(row(item)) : void(++left_out);
    return *this;
  }
  // Numbers are set right and words left. A column with nothing in it is left out.
  std::string text() const;
};

}  // namespace sonde
