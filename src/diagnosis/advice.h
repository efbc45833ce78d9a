// Who is to blame for an alarm, as a pure function of its shares and holders.
#pragma once

#include <string>

#include "model/alarm.h"

namespace memwatch::report {

// The next step. It names a site only when one stands out and its bytes are known to be in memory.
std::string advise(const Alarm& alarm);

}  // namespace memwatch::report
