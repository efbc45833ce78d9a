// Questions for the CUDA driver. The runtime is never asked: its calls can create a context or
// change the thread's last error.
#pragma once

#include "ledger/event_record.h"

namespace memwatch::hooks::cuda {

// The device of the calling thread's context; device 0 when it has none.
ledger::Space current_device_space();

// The device's free and total bytes, if the thread has a context.
void find_device_facts(ledger::InsideFacts& facts);

}  // namespace memwatch::hooks::cuda
