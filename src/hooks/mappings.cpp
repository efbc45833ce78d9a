// mmap and its relatives, and pthread_create, whose stack is a mapping that can be refused.
#include "record/mappings.h"

#include <pthread.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstdarg>

#include "hooks/hook.h"
#include "hooks/next_allocator.h"
#include "record/other_threads.h"
#include "record/process.h"

namespace memwatch::hooks {
namespace {

using record::Call;
using record::MappingChange;
using std::size_t;

constinit Next<void*(void*, size_t, int, int, int, off_t)> next_mmap("mmap");
constinit Next<int(void*, size_t)> next_munmap("munmap");
constinit Next<void*(void*, size_t, size_t, int, void*)> next_mremap("mremap");
constinit Next<int(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*)> next_pthread_create(
    "pthread_create");

// An allocator's mappings are the heap, which is counted block by block.
bool is_counted(Call call) {
  return record::ensure_started() && !record::inherited.next_allocator.contains(call.caller());
}

[[gnu::always_inline]] inline void* map(Call call, void* hint, size_t bytes, int protection,
                                        int flags, int descriptor, off_t offset) {
  const MappingChange change;
  void* address = next_mmap(hint, bytes, protection, flags, descriptor, offset);
  if (!is_counted(call)) return address;
  if (address == MAP_FAILED) {
    // Programs try for huge pages and then do without.
    if (errno == ENOMEM && (flags & MAP_HUGETLB) == 0)
      report_host_failure(call, Space::kMapped, {bytes}, ENOMEM);
  } else if ((flags & MAP_ANONYMOUS) != 0 && protection != PROT_NONE) {
    MappingChange::mapped(call, address, bytes);
  } else if ((flags & MAP_FIXED) != 0) {
    change.unmapped(address, bytes);
  }
  return address;
}

size_t stack_bytes(const pthread_attr_t* attributes) {
  pthread_attr_t defaults;
  pthread_attr_init(&defaults);
  size_t bytes = 0;
  pthread_attr_getstacksize(attributes != nullptr ? attributes : &defaults, &bytes);
  return bytes;
}

}  // namespace

extern "C" {

MEMWATCH_EXPORT void* mmap(void* hint, size_t bytes, int protection, int flags, int descriptor,
                           off_t offset) noexcept {
  return map(MEMWATCH_CALL("mmap"), hint, bytes, protection, flags, descriptor, offset);
}

MEMWATCH_EXPORT void* mmap64(void* hint, size_t bytes, int protection, int flags, int descriptor,
                             off64_t offset) noexcept {
  return map(MEMWATCH_CALL("mmap"), hint, bytes, protection, flags, descriptor, offset);
}

MEMWATCH_EXPORT int munmap(void* address, size_t bytes) noexcept {
  const MappingChange change;
  const int result = next_munmap(address, bytes);
  if (result == 0) change.unmapped(address, bytes);
  return result;
}

MEMWATCH_EXPORT void* mremap(void* old, size_t old_bytes, size_t bytes, int flags, ...) noexcept {
  constexpr int kDontUnmap = 4;  // MREMAP_DONTUNMAP, since Linux 5.7.
  const Call call = MEMWATCH_CALL("mremap");
  va_list rest;
  va_start(rest, flags);
  void* wanted = (flags & (MREMAP_FIXED | kDontUnmap)) != 0 ? va_arg(rest, void*) : nullptr;
  va_end(rest);

  const MappingChange change;
  const bool tracked = MappingChange::is_tracked(old);
  void* address = next_mremap(old, old_bytes, bytes, flags, wanted);
  if (address == MAP_FAILED) {
    // Without leave to move, ENOMEM only means that the next pages are taken.
    if (errno == ENOMEM && (flags & MREMAP_MAYMOVE) != 0 && is_counted(call)) {
      report_host_failure(call, Space::kMapped, {bytes}, ENOMEM);
    }
    return address;
  }
  if ((flags & kDontUnmap) == 0) change.unmapped(old, old_bytes);
  if (tracked) {
    MappingChange::mapped(call, address, bytes);
  } else {
    change.unmapped(address, bytes);
  }
  return address;
}

MEMWATCH_EXPORT int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                   void* (*start)(void*), void* argument) noexcept {
  const Call call = MEMWATCH_CALL("pthread_create");
  record::note_thread_started();
  const int error = next_pthread_create(thread, attributes, start, argument);
  if (error == EAGAIN || error == EPERM)
    report_host_failure(call, Space::kMapped, {stack_bytes(attributes)}, error);
  return error;
}

}  // extern "C"

}  // namespace memwatch::hooks
