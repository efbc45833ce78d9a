// malloc and its relatives.
#include <malloc.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdlib>

#include "hooks/hook.h"
#include "hooks/next_allocator.h"
#include "record/heap_path.h"
#include "record/process.h"

namespace memwatch::hooks {
namespace {

using ledger::Request;
using record::Call;
using std::size_t;

constinit Next<void*(size_t, size_t)> next_calloc("calloc");
constinit Next<void*(void*, size_t)> next_realloc("realloc");
constinit Next<void*(void*, size_t, size_t)> next_reallocarray("reallocarray");
constinit Next<void*(size_t, size_t)> next_aligned_alloc("aligned_alloc");
constinit Next<void*(size_t, size_t)> next_memalign("memalign");
constinit Next<void*(size_t)> next_valloc("valloc");
constinit Next<void*(size_t)> next_pvalloc("pvalloc");

[[gnu::cold, gnu::noinline]] void report_null(Call call, size_t size, size_t count,
                                              size_t alignment) {
  const Request request{size, count, alignment};
  // Not every allocator sets errno, so an old EINVAL counts only beside a bad alignment.
  const bool invalid = errno == EINVAL && !std::has_single_bit(request.alignment);
  const bool aligned_call = request.alignment != 0;
  // A null result for no bytes is allowed, and is no failure.
  if (request.bytes() != 0)
    report_heap_failure(call, request, invalid && aligned_call ? EINVAL : ENOMEM);
}

[[gnu::always_inline]] inline void* observe(Call call, void* block, const Request& request) {
  if (block != nullptr) [[likely]] {
    record::record_heap_block(call, block, request.size * request.count);
  } else {
    report_null(call, request.size, request.count, request.alignment);
  }
  return block;
}

[[gnu::always_inline]] inline void* allocate(Call call, const Request& request, auto& next,
                                             auto... arguments) {
  return observe(call, within_limit(request.bytes(), next, arguments...), request);
}

[[gnu::always_inline]] inline void* resize(Call call, void* old, const Request& request) {
  // Once the real call has freed the address, another thread may record a block there.
  const record::Block taken =
      old == nullptr ? record::Block() : record::take_block(Space::kHeap, old);
  const size_t bytes = request.size * request.count;
  void* block = within_limit(bytes - std::min(bytes, taken.bytes), next_realloc, old, bytes);
  if (block == nullptr && request.bytes() != 0) [[unlikely]] {
    record::restore_block(Space::kHeap, old, taken);
  } else if (taken) {
    record::record_heap_free(taken);
  }
  return observe(call, block, request);
}

}  // namespace

extern "C" {

MEMWATCH_EXPORT void* malloc(size_t size) noexcept {
  return allocate(MEMWATCH_CALL("malloc"), {size}, next_malloc, size);
}

MEMWATCH_EXPORT void* calloc(size_t count, size_t size) noexcept {
  return allocate(MEMWATCH_CALL("calloc"), {size, count}, next_calloc, count, size);
}

MEMWATCH_EXPORT void* realloc(void* block, size_t size) noexcept {
  return resize(MEMWATCH_CALL("realloc"), block, {size});
}

// Not forwarded: glibc's calls realloc, and the block would be counted twice.
MEMWATCH_EXPORT void* reallocarray(void* block, size_t count, size_t size) noexcept {
  const Call call = MEMWATCH_CALL("reallocarray");
  // An allocator that comes first owns realloc, and glibc's reallocarray reaches it.
  record::ensure_started();
  if (record::inherited.allocator == ledger::Allocator::kUnseen)
    return next_reallocarray(block, count, size);
  const Request request{size, count};
  if (!request.overflows()) return resize(call, block, request);
  return observe(call, no_memory(), request);
}

MEMWATCH_EXPORT int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  const Call call = MEMWATCH_CALL("posix_memalign");
  const int error = aligned_within_limit(block, alignment, size);
  if (error != 0) {
    report_heap_failure(call, {size, 1, alignment}, error);
  } else if (*block != nullptr) {
    record::record_heap_block(call, *block, size);
  }
  return error;
}

MEMWATCH_EXPORT void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return allocate(MEMWATCH_CALL("aligned_alloc"), {size, 1, alignment}, next_aligned_alloc,
                  alignment, size);
}

MEMWATCH_EXPORT void* memalign(size_t alignment, size_t size) noexcept {
  return allocate(MEMWATCH_CALL("memalign"), {size, 1, alignment}, next_memalign, alignment, size);
}

MEMWATCH_EXPORT void* valloc(size_t size) noexcept {
  return allocate(MEMWATCH_CALL("valloc"), {size, 1, arch::kPageSize}, next_valloc, size);
}

MEMWATCH_EXPORT void* pvalloc(size_t size) noexcept {
  return allocate(MEMWATCH_CALL("pvalloc"), {size, 1, arch::kPageSize}, next_pvalloc, size);
}

MEMWATCH_RELEASE void free(void* block) noexcept {
  if (block == nullptr) return;
  if (record::inherited.loader.contains(__builtin_return_address(0))) [[unlikely]] {
    record::note_loader_free(block);
  }
  record::forget_heap_block(block);
  next_free(block);
}

}  // extern "C"

}  // namespace memwatch::hooks
