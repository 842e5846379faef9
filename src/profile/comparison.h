#pragma once

#include <cmath>

#include "profile/selection.h"

namespace sonde {

// What changed between two profiles of one event. The profiles must outlive it.
struct Comparison {
  struct Side {
    const Profile* profile;
    Group all;
  };
  // Of one method's own weight. For memory, exceptions and waits, of a site and its type or state.
  struct Change {
    std::string name;
    double before = 0;
    double after = 0;
    double noise = 0;  // what sampling alone would almost never exceed

    double growth() const { return after - before; }
    bool real() const { return std::abs(growth()) > noise; }
  };

  // With `normalize`, the first is scaled to the second's total. Throws Error if they cannot be compared.
  Comparison(const Profile& before, const Profile& after, Selection selection, bool normalize);

  std::array<Side, 2> sides;
  Unit unit;
  double scale = 1;
  Change total;
  std::vector<Change> changes;  // the real ones first, and then by size
};

}  // namespace sonde
