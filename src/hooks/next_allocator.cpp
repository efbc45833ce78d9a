#include "hooks/next_allocator.h"

#include <array>
#include <cerrno>

#include "capture/process.h"

namespace memwatch::hooks {
namespace {

// glibc's struct mallinfo2, which headers before 2.33 lack.
struct MallocFigures {
  std::size_t arena_bytes;
  std::array<std::size_t, 3> counts;
  std::size_t mapped_bytes;
  std::array<std::size_t, 5> details;
};

// Takes malloc's locks, as the call that has just failed did.
void find_malloc_facts(ledger::InsideFacts& facts) {
  if (capture::lasting.allocator != ledger::Allocator::kGlibc) return;
  if (auto* mallinfo2 = capture::find_next("mallinfo2").as<MallocFigures()>()) {
    const MallocFigures figures = mallinfo2();
    facts.malloc_bytes.set(figures.arena_bytes + figures.mapped_bytes);
  }
}

}  // namespace

void report_heap_failure(capture::Call call, const ledger::Request& request, int error) {
  // strerror would follow the program's locale, and may allocate.
  constexpr ledger::Error kNoMemory{ENOMEM, "ENOMEM", "Cannot allocate memory"};
  constexpr ledger::Error kInvalid{EINVAL, "EINVAL", "Invalid argument"};
  capture::record_failure(call, ledger::Space::kHeap, request,
                          error == EINVAL ? kInvalid : kNoMemory, find_malloc_facts);
}

}  // namespace memwatch::hooks
