// What a thread needs to record, and how it gets hold of it at any point of its life.
#pragma once

#include <atomic>
#include <cstdint>

#include "python/python_stack.h"
#include "record/event_table.h"
#include "record/sampling.h"
#include "record/site_table.h"
#include "record/tally.h"
#include "unwind/stack_memo.h"
#include "unwind/stack_walker.h"

namespace memwatch::record {

// Used by one hook at a time. A thread that ends hands it on, counts and all.
struct alignas(arch::kCacheLine) ThreadState {
  std::uint32_t epoch;
  std::uint32_t walks;
  std::uint64_t plain_below;       // Smaller allocations need nothing but counting.
  unwind::StackMemo* native_memo;  // The memo, unless the process has Python frames to tell apart.
  unwind::StackMemo* memo;         // Null until the thread has shown that it allocates often.
  TailSampler tail_sampler;
  Tally tally;
  ledger::Appender records;
  RetryWatch retries;
  std::atomic<ThreadState*> next_free;
  const python::Interpreter* noted_interpreter;  // The one that this state has put in the ledger.
  python::PythonStack* python;
  unwind::StackWalker walker;
};

struct ThreadSlot {
  ThreadState* idle;  // Null while a hook is using it, so that a signal handler's hook does not.
  ThreadState* owned;
  std::uint32_t epoch;       // The process's when `idle` was last found usable.
  std::uint32_t generation;  // Of the ledger that `owned` belongs to.
  std::uint16_t borrowings;
  bool ended;
  ByteSampler sampler;
};

// Hidden and initial-exec, so that an access is one instruction and never allocates.
extern constinit thread_local ThreadSlot thread_slot;

// A thread state for the length of one hook, wherever it has to come from.
class Lease {
 public:
  // A thread that only frees may be past its destructors, and could not hand a state on.
  enum class Use : bool { kFree, kAllocate };

  explicit Lease(Use use);
  ~Lease();
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  // False when the process is not being watched, or there is no memory.
  explicit operator bool() const { return state_ != nullptr; }
  ThreadState& operator*() const { return *state_; }
  ThreadState* operator->() const { return state_; }

 private:
  ThreadState* state_ = nullptr;
  bool borrowed_ = false;
};

// Adds the calling thread's batch to the gauges.
void flush_own_batch();

}  // namespace memwatch::record
