#pragma once

#include "formats/importer.h"
#include "profile/stack_reader.h"

namespace sonde {

// One line per stack, root first: frames joined by ';', a space, and the weight. A group's name is its root.
std::string to_collapsed(const Profile& profile, const std::vector<Group>& groups, Detail detail);

// Throws Malformed, with the line.
void read_collapsed(Bytes text, Importer& importer);

}  // namespace sonde
