// Why an allocation failed: a pure function from facts to a verdict.
#pragma once

#include <cstdint>

#include "kernel/system_facts.h"
#include "model/failure.h"
#include "snapshot/events.h"

namespace memwatch::report {

struct FailureFacts {
  Space space{};
  ledger::Request request;
  int error_code = 0;            // An errno on the host, or CUDA's number.
  std::uint64_t live_bytes = 0;  // In that space.
  bool glibc_malloc = true;
  InProcessFigures inside;
  SystemFacts system;
  std::map<Space, SpaceUsage> memory;
  std::string call;
  ledger::Purpose purpose{};
  std::optional<DeviceState> device;  // For a shortage on one.
};

Diagnosis diagnose(const FailureFacts& facts);

}  // namespace memwatch::report
