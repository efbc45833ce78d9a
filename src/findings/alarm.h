// The text for a kill, a warning, or a look at a running job.
#pragma once

#include <string>

#include "base/options.h"
#include "model/alarm.h"

namespace memwatch::report {

std::string alarm_headline(const Alarm& alarm);
std::string alarm_body(const Alarm& alarm, const Options& options);

inline std::string alarm_text(const Alarm& alarm, const Options& options) {
  return alarm_headline(alarm) + alarm_body(alarm, options);
}

// "840 MiB live heap + 61.0 MiB files + ...", without the slivers.
std::string resident_text(const ResidentParts& parts);

}  // namespace memwatch::report
