#include "record/thread_state.h"

#include <pthread.h>

#include "record/process.h"

namespace memwatch::record {

constinit thread_local ThreadSlot thread_slot{};

namespace {

constexpr std::uint16_t kBorrowingsBeforeOwning = 64;
constexpr pthread_key_t kNoKey = ~pthread_key_t{0};

// The exchange pairs with the load, so no thread uses the key before libc has made it.
constinit std::atomic<pthread_key_t> exit_key{kNoKey};

ThreadState* take_state() {
  ThreadState* state = process.idle_states.pop();
  return state != nullptr ? state : process.arena->make<ThreadState>(Need::kUrgent);
}

void return_state(ThreadState& state) {
  state.tally.flush(process.context);
  if (state.retries.is_active()) state.retries = {};
  if (state.python != nullptr) state.python->forget();
  process.idle_states.push(&state);
}

// Hands the thread's state on. Destructors that run later and allocate borrow one for each hook.
void on_thread_exit(void* /*unused*/) {
  ThreadSlot& slot = thread_slot;
  ThreadState* state = slot.idle;
  slot.idle = slot.owned = nullptr;
  slot.ended = true;
  if (process.epoch.load() == 0 || slot.generation != process.generation) return;
  process.context.thread_count.add(-1);
  if (state != nullptr) return_state(*state);
}

void watch_for_thread_exit() {
  const sys::ErrnoKept errno_kept;
  pthread_key_t key = exit_key.load();
  if (key == kNoKey) {
    pthread_key_t made = 0;
    if (pthread_key_create(&made, on_thread_exit) != 0) return;
    if (exit_key.compare_exchange_strong(key, made)) key = made;
  }
  // The first key of a process is stored in the thread's own descriptor, with no allocation.
  pthread_setspecific(key, &thread_slot);
}

}  // namespace

Lease::Lease(Use use) {
  if (!ensure_started()) return;
  ThreadSlot& slot = thread_slot;
  if (slot.generation != process.generation) {
    slot = {};
    slot.generation = process.generation;
  }

  state_ = slot.idle;
  slot.idle = nullptr;
  // With the destructor's fence, keeps a signal handler from taking a state that is in use.
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (state_ == nullptr) {
    state_ = take_state();
    if (state_ == nullptr) return;
    borrowed_ = slot.owned != nullptr || slot.ended ||
                (use == Use::kFree && ++slot.borrowings < kBorrowingsBeforeOwning);
    if (!borrowed_) {
      slot.owned = state_;
      process.context.thread_count.add(1);
      watch_for_thread_exit();
    }
  }

  const std::uint32_t epoch = process.epoch.load(std::memory_order_acquire);
  if (state_->epoch != epoch && state_->memo != nullptr) {
    state_->memo->clear();
    state_->walker.forget();
  }
  state_->epoch = epoch;
  if (!borrowed_) slot.epoch = epoch;
}

Lease::~Lease() {
  if (state_ == nullptr) return;
  const std::uint64_t plain_below = state_->retries.is_active() ? 0 : inherited.options.large;
  if (const std::uint64_t interval = process.context.sample_bytes.get(); interval != 0) {
    state_->plain_below = 0;
    thread_slot.sampler.allow_skips(interval, plain_below);
  } else {
    state_->plain_below = plain_below;
  }
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (borrowed_) {
    return_state(*state_);
  } else {
    thread_slot.idle = state_;
  }
}

void flush_own_batch() {
  if (const Lease state(Lease::Use::kFree); state) state->tally.flush(process.context);
}

}  // namespace memwatch::record
