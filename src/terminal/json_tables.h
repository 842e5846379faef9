#pragma once

#include "formats/json.h"
#include "profile/findings.h"
#include "terminal/table.h"

namespace sonde {

// For programs: a list of objects under the table's name, with microseconds, bytes, and shares from 0 to 1.
inline void add_values(Json& json, const Table& table) {
  std::vector<std::string> keys = table.columns;
  for (std::string& key : keys)
    std::ranges::transform(key, key.begin(),
                           [](unsigned char c) { return c == ' ' ? '_' : std::tolower(c); });
  json.objects(table.name, table.rows, [&](const std::vector<Cell>& row) {
    for (size_t column = 0; column < row.size(); ++column) {
      std::visit(
          [&]<class Value>(const Value& value) {
            if constexpr (!std::is_same_v<Value, std::monostate>) json.field(keys[column], value);
          },
          row[column].value);
    }
  });
  if (table.left_out != 0) json.field(table.name + "_left_out", table.left_out);
}

// For the viewer: the cells as they read.
inline void add_texts(Json& json, const Table& table) {
  json.field("name", table.name).values("columns", table.columns).field("leftOut", table.left_out);
  json.values("words", table.rows.empty() ? std::vector<Cell>() : table.rows.front(),
              [](const Cell& cell) { return std::holds_alternative<std::string>(cell.value); });
  json.array("rows", [&] {
    for (const std::vector<Cell>& row : table.rows)
      json.array([&] {
        for (const Cell& cell : row) json.value(cell.text);
      });
  });
}

inline void add_finding(Json& json, const Finding& finding) {
  json.field("kind", finding.kind).field("text", finding.text).values("stack", finding.stack);
}

}  // namespace sonde
