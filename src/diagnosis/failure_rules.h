// The rules that `diagnose` chooses among.
#pragma once

#include <optional>
#include <string_view>

#include "diagnosis/diagnosis.h"

namespace memwatch::report {

// Which of the kernel's limits refused an allocation, and why CUDA refused one.
Diagnosis diagnose_host(const FailureFacts& facts);
Diagnosis diagnose_device(const FailureFacts& facts);

// Requests that no amount of freeing would satisfy, on the host or on a device.
std::optional<Diagnosis> diagnose_size_bug(const ledger::Request& request);

// `capacity` is 0 when unknown. `whole` completes "the request is 3 times ...".
std::optional<Diagnosis> diagnose_too_large(std::uint64_t bytes, std::uint64_t capacity,
                                            std::string_view whole);

}  // namespace memwatch::report
