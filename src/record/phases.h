// memwatch_mark, in bounded memory however many marks there are.
#pragma once

#include <string_view>

namespace memwatch::record {

// Ends the process's phase and starts one with this name. False if there is no memory for it.
// Takes a lock, which no allocation does.
bool mark_phase(std::string_view name);

}  // namespace memwatch::record
