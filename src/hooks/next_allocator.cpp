#include "hooks/next_allocator.h"

#include <array>
#include <cerrno>

#include "record/process.h"

namespace memwatch::hooks {
namespace {

// glibc's struct mallinfo2, which headers before 2.33 lack.
struct MallocFigures {
  std::size_t arena_bytes;
  std::array<std::size_t, 3> counts;
  std::size_t mapped_bytes;
  std::array<std::size_t, 5> details;
};

// mallinfo2 takes malloc's locks, as the call that has just failed did.
void find_malloc_facts(ledger::InsideFacts& facts) {
  if (record::inherited.allocator != ledger::Allocator::kGlibc) return;
  if (auto* mallinfo2 = unwind::find_next("mallinfo2").as<MallocFigures()>()) {
    const MallocFigures figures = mallinfo2();
    facts.malloc_bytes.set(figures.arena_bytes + figures.mapped_bytes);
  }
}

// strerror would follow the program's locale, and may allocate.
ledger::Error describe(int error) {
  switch (error) {
    case EINVAL: return {EINVAL, "EINVAL", "Invalid argument"};
    case EAGAIN: return {EAGAIN, "EAGAIN", "Resource temporarily unavailable"};
    case EPERM: return {EPERM, "EPERM", "Operation not permitted"};
    default: return {ENOMEM, "ENOMEM", "Cannot allocate memory"};
  }
}

}  // namespace

void report_host_failure(record::Call call, Space space, const ledger::Request& request,
                         int error) {
  // Only a heap failure asks malloc for figures: mmap may be in a handler that interrupted malloc.
  record::record_failure(call, space, request, describe(error),
                         space == Space::kHeap ? find_malloc_facts : nullptr);
}

}  // namespace memwatch::hooks
