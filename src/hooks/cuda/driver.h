// Questions for the CUDA driver. The runtime is never asked: its calls can create a context or
// change the thread's last error. None of these synchronises or disturbs a stream capture.
#pragma once

#include <optional>

#include "hooks/cuda/nvidia.h"
#include "ledger/device_record.h"
#include "record/event_table.h"

namespace memwatch::hooks::cuda::driver {

// Null when the thread has none.
CUcontext current_context();
// Device 0 when the thread has no context.
Space current_device();
bool primary_context_is_gone(CUdevice device);

// Where a block from a stream-ordered pool lies, if the driver says.
std::optional<Space> space_of(CUdeviceptr address);
bool is_capturing(CUstream stream);

ledger::Error describe(CUresult code);

// Whether `function` is what the driver gives out for `name` at that version.
bool is_entry_point(const void* function, const char* name, int version, bool per_thread);

// The name, identity and size. Needs no context.
void identify(ledger::DeviceRecord& device);

// Free and pooled bytes, if the thread has a context on that device. Not after a sticky error.
void measure(const ledger::DeviceRecord& device, ledger::DeviceFacts& facts);

}  // namespace memwatch::hooks::cuda::driver
