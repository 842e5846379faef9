#pragma once

#include "profile/aggregate.h"
#include "terminal/table.h"

namespace sonde {

// A limit is of rows, and 0 for none. Shares are of `whole`.

Table cost_table(const Profile& profile, const std::vector<Cost>& costs, CostOf what, Unit unit,
                 size_t limit);
Table tree_table(const Profile& profile, const CallTree& tree, Unit unit, size_t limit);
// The usual view of any event but CPU time: its types, its sites, and who held the locks.
std::vector<Table> event_tables(const Profile& profile, const Group& group, uint64_t whole, size_t limit);
std::vector<Table> gc_tables(const Profile& profile, size_t limit);
Table thread_table(const Profile& profile, size_t limit);
Table leak_table(const Profile& profile, size_t limit);

}  // namespace sonde
