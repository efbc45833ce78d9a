// Requests that no amount of freeing would satisfy, on the host or on a device.
#pragma once

#include <optional>
#include <string_view>

#include "model/failure.h"

namespace memwatch::report {

std::optional<Diagnosis> diagnose_size_bug(const ledger::Request& request);

// `capacity` is 0 when unknown. `whole` completes "the request is 3 times ...".
std::optional<Diagnosis> diagnose_too_large(std::uint64_t bytes, std::uint64_t capacity,
                                            std::string_view whole);

}  // namespace memwatch::report
