#pragma once

#include <optional>

#include "base/options.h"
#include "run/membership.h"

namespace memwatch::run {

// What replaces the root's status of 0, once the watcher has been told of its end. Only a verdict
// of "passed" opens a gate. When there is no verdict, `complaint` gets a line that says why.
std::optional<int> gate_status(const Membership& membership, const Options& options,
                               TextWriter& complaint);

}  // namespace memwatch::run
