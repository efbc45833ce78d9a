// PyTorch's caching allocator, seen through the two functions that it calls for its profiler.
#pragma once

#include <cstdint>
#include <string_view>

#include "record/recorder.h"

namespace memwatch::hooks::cuda::torch {

bool is_hooked_symbol(std::string_view symbol);

// Whether the code at `caller` is PyTorch's allocator, of any version.
bool is_allocator(const void* caller);

// Whether it is one that will go on to say if it recovered from a refusal or gave up.
bool reports_outcome(const void* caller);

// CUDA has refused such an allocator a segment.
void note_refusal(record::Call call, Space space, std::uint64_t bytes, const ledger::Error& error);

}  // namespace memwatch::hooks::cuda::torch
