// Which tensors keep PyTorch from giving its partly used segments back.
#pragma once

#include "hooks/cuda/holding_table.h"
#include "ledger/device_record.h"

namespace memwatch::hooks::cuda {

// A segment's unused bytes are shared equally among the tensors in it.
void find_pins(HoldingTable& table, Space device, ledger::DeviceFacts& facts);

}  // namespace memwatch::hooks::cuda
