#pragma once

#include <string>

#include "model/report.h"

namespace memwatch::report {

// The bytes of a gzipped profile.proto. Each space has sample types of its own, so that pprof never
// adds host memory to a device's, or tensors to the segments that hold them.
std::string pprof_profile(const Report& report);

}  // namespace memwatch::report
