// The process's CUDA holdings and devices, kept in step with the ledger.
#pragma once

#include "hooks/cuda/holding_table.h"
#include "ledger/device_record.h"
#include "record/recorder.h"

namespace memwatch::hooks::cuda {

struct NewBlock {
  Kind kind;
  std::uint64_t id;
  Space space;
  std::uint64_t bytes;
  Owner owner = Owner::kNone;
  bool is_segment = false;
};

class Holdings {
 public:
  // Made on first use, and anew in a forked child. Null when CUDA is not being watched.
  static Holdings* of_process();

  // Counts the block under the call's stack.
  void add(record::Call call, const NewBlock& block);

  // An entry that is no block, still hidden. Null when there is no memory.
  Holding* note(const NewBlock& block);

  // For a hidden entry: counts it as freed, if it is a block, and vacates it.
  void discard(Holding& entry);
  void discard_owned_by(Owner owner);

  // Null for a space that is on no device, or when there is no memory.
  ledger::DeviceRecord* device(Space space);

  HoldingTable table;

 private:
  void move_reserved(const Holding& segment, std::int64_t sign);

  std::array<std::atomic<ledger::DeviceRecord*>, kMaxDevices> devices_;
};

}  // namespace memwatch::hooks::cuda
