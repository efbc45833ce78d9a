// What NVIDIA's management library says about a device. It is optional, and loaded on demand.
#pragma once

#include <optional>
#include <string>

#include "model/facts.h"

namespace memwatch::report {

// Asks in a child, for a bounded time: NVML starts threads, and hangs when its device does.
std::optional<DeviceUsers> ask_nvml(int pid, const std::string& uuid);

}  // namespace memwatch::report
