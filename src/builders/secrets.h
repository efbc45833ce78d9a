#pragma once

#include <string>
#include <vector>

namespace memwatch::report {

// Reports end up in shared logs, so "***" replaces whatever in the arguments is not known to be
// harmless. The program, and the number of arguments, stay.
std::vector<std::string> without_secrets(std::vector<std::string> command);

}  // namespace memwatch::report
