// The text for one failure or one large allocation.
#pragma once

#include <string>

#include "base/options.h"
#include "model/report.h"

namespace memwatch::report {

std::string failure_text(const Process& process, const Failure& failure, const Options& options);
std::string large_allocation_text(const Process& process, const Event& event);

}  // namespace memwatch::report
