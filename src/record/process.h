// The library's state in one process, and its life: start, fork, unload, exit.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "base/options.h"
#include "record/block_table.h"
#include "record/event_table.h"
#include "record/free_list.h"
#include "record/range_table.h"
#include "record/site_table.h"
#include "record/thread_state.h"
#include "run/fallback_output.h"
#include "run/fallback_report.h"
#include "run/membership.h"
#include "unwind/stack_walker.h"

namespace memwatch::record {

// Made anew for each ledger.
struct Tables {
  std::array<std::atomic<bool>, ledger::kModuleLimit> module_in_ledger;
  SiteTable sites;
  EventTable events;
};

// Zero in a forked child, however it was forked: the kernel wipes this page.
struct alignas(arch::kPageSize) Process {
  // 0 until the ledger is ready. It changes when a module is unloaded or sampling begins, so one
  // comparison tells a thread that its state is still good. Its release stores pair with the
  // acquire loads in ensure_started and Lease, so no thread sees the fields below unset, or that
  // module as loaded. After either of those, a relaxed load is enough to ask whether it is 0.
  std::atomic<std::uint32_t> epoch;
  std::uint32_t generation;
  std::atomic<bool> start_claimed;            // Only picks the thread that starts.
  std::atomic<bool> hand_back_claimed;        // Likewise.
  ledger::Relaxed<std::int64_t> spare_bytes;  // What take_if_spare has granted.
  Arena* arena;
  BlockTable* heap_blocks;
  Tables* tables;
  LedgerContext context;

  alignas(arch::kCacheLine) ExtentTable extents;
  RangeTable mappings;
  FreeList<ThreadState> idle_states;
  std::array<std::atomic<BlockTable*>, kSpaceCount> other_blocks;  // Made on first use.
};

struct CodeRange {
  std::uintptr_t start;
  std::uintptr_t bytes;

  [[nodiscard]] bool contains(const void* code) const {
    return reinterpret_cast<std::uintptr_t>(code) - start < bytes;
  }
};

// What a forked child inherits.
struct InheritedState {
  Options options;
  Rank rank;
  std::atomic<std::uint32_t>
      last_epoch;            // Only a source of new numbers, so it may be read relaxed.
  std::uint32_t generation;  // Counts the ledgers of this process and its forked ancestors.
  int pid;
  bool switched_off;  // Then the hooks only forward, since any system call of theirs may be fatal.
  ledger::Allocator allocator;
  CodeRange loader;
  CodeRange next_allocator;  // Empty for glibc's, whose own calls never reach a hook.
  std::uint64_t children_peak_rss_at_start;
  run::Membership membership;
  run::FallbackOutput output;
  ledger::Writer writer;
  Arena arena;
  unwind::CodeMap code;
};

[[gnu::visibility("hidden")]] extern constinit Process process;
[[gnu::visibility("hidden")]] extern constinit InheritedState inherited;

bool start_process();

// The first hook starts the process, since other libraries' constructors run before memwatch's.
// False when it is not watched, or not yet.
inline bool ensure_started() {
  return process.epoch.load(std::memory_order_acquire) != 0 || start_process();
}

// From the library's constructor.
void announce_process(std::span<const char* const> arguments);

// From the child's side of fork.
void restart_in_child();

// After the program has put a seccomp filter on itself.
void note_sandbox();

// Before the loader's block is freed.
void note_loader_free(const void* block);

// Sends each thread through a Lease at its next hook.
void renew_epoch();

// The root waits here for the summary. Later calls, and those of a vfork child, do nothing.
void end_process(int status);
bool is_own_process();

// Around an exec, in this process or in a vfork child of it. The second is for one that failed.
void before_exec(std::string_view path);
void after_failed_exec();

// Has the watcher print the summary so far, or prints what the library can.
void request_report();

run::FallbackContext fallback_context();

}  // namespace memwatch::record
