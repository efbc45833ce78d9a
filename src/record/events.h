// Failures and large allocations: recording one, and having it printed while the thread waits.
#pragma once

#include "record/recorder.h"
#include "record/thread_state.h"

namespace memwatch::record {

struct Event {
  Call call;
  Space space;
  ledger::Request request;
  ledger::Error error;  // A code of 0 for a large allocation.
  FactFinder find_facts;
  ledger::Purpose purpose = ledger::Purpose::kBlock;
  void (*find_device_facts)(Space space, ledger::DeviceFacts& facts) = nullptr;
};

// Null when it could not be recorded.
ledger::EventRecord* record_event(const Event& event);

}  // namespace memwatch::record
