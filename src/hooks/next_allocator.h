// The allocator that the program would have used: glibc's, or one that is preloaded or linked.
#pragma once

#include <atomic>
#include <bit>
#include <cerrno>
#include <cstddef>

#include "record/limit.h"
#include "record/recorder.h"
#include "unwind/loaded_objects.h"

namespace memwatch::hooks {

// The next definition of a function, found on first use. The lookup never allocates, so there are
// no early blocks to treat specially.
template <class Function>
class Next;

template <class Result, class... Arguments>
class Next<Result(Arguments...)> {
 public:
  constexpr explicit Next(const char* name) : name_(name) {}

  [[gnu::always_inline]] Result operator()(Arguments... arguments) {
    auto* function = function_.load(std::memory_order_relaxed);
    if (function == nullptr) [[unlikely]] {
      function = find();
    }
    return function(arguments...);
  }

 private:
  [[gnu::noinline, gnu::cold]] auto* find() {
    auto* function = unwind::find_next(name_).template as<Result(Arguments...)>();
    function_.store(function, std::memory_order_relaxed);
    return function;
  }

  const char* name_;
  // Relaxed: every thread finds the same address, of code that was loaded before any of them began.
  std::atomic<Result (*)(Arguments...)> function_{nullptr};
};

inline constinit Next<void*(std::size_t)> next_malloc("malloc");
inline constinit Next<void(void*)> next_free("free");
inline constinit Next<int(void**, std::size_t, std::size_t)> next_posix_memalign("posix_memalign");

[[gnu::cold, gnu::noinline]] inline void* no_memory() {
  errno = ENOMEM;
  return nullptr;
}

// These two call the allocator for `bytes`, unless MEMWATCH_LIMIT has no room for them.
[[gnu::always_inline]] inline void* within_limit(std::uint64_t bytes, auto& next,
                                                 auto... arguments) {
  return record::heap_refuses(bytes) ? no_memory() : next(arguments...);
}

[[gnu::always_inline]] inline int aligned_within_limit(void** block, std::size_t alignment,
                                                       std::size_t bytes) {
  const bool is_valid = alignment >= sizeof(void*) && std::has_single_bit(alignment);
  return record::heap_refuses(bytes) && is_valid ? ENOMEM
                                                 : next_posix_memalign(block, alignment, bytes);
}

// `error` is ENOMEM, EINVAL, EAGAIN or EPERM.
void report_host_failure(record::Call call, Space space, const ledger::Request& request, int error);

inline void report_heap_failure(record::Call call, const ledger::Request& request, int error) {
  report_host_failure(call, Space::kHeap, request, error);
}

}  // namespace memwatch::hooks
