// Why an allocation failed or a process was killed, and what to change: pure functions of the
// facts.
#pragma once

#include <cstdint>

#include "model/facts.h"
#include "model/failure.h"

namespace memwatch::report {

struct FailureFacts {
  Space space{};
  ledger::Request request;
  int error_code = 0;            // An errno on the host, or CUDA's number.
  std::uint64_t live_bytes = 0;  // In that space.
  bool glibc_malloc = true;
  InProcessFigures inside;
  SystemFacts system;
  Memory memory;
  std::string call;
  ledger::Purpose purpose{};
  std::optional<DeviceState> device;  // For a shortage on one.
};

Diagnosis diagnose(const FailureFacts& facts);

// Divides what is in use between process `pid`, which has `tracked` bytes in blocks, and others.
void apportion(DeviceState& device, std::uint64_t tracked, const std::optional<DeviceUsers>& users,
               int pid);

// Sets the end, limit, verdict, cause and, where no holder is to blame, the next step.
Alarm explain_kill(End end, const KillEvidence& evidence, SharedMemoryUse shared_memory);

// The next step, once the holders are known. Both name a site only when one stands out, and the
// alarm's only when its bytes are known to be in memory.
std::string advise(const Failure& failure);
std::string advise(const Alarm& alarm);

}  // namespace memwatch::report
