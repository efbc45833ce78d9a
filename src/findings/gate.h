#pragma once

#include <string>

#include "base/options.h"
#include "model/gate.h"

namespace memwatch::report {

// "memwatch: gate passed" or "memwatch: gate failed: ...", then each check, with the call sites of
// those that failed.
std::string gate_text(const Gate& gate, const Options& options);

}  // namespace memwatch::report
