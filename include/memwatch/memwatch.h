/* The optional C interface of memwatch.
 *
 * Nothing needs to be linked (before glibc 2.34, add -ldl). When libmemwatch.so is not preloaded,
 * every function returns 0 and does nothing else. All of them may be called from any thread.
 */
#ifndef MEMWATCH_MEMWATCH_H
#define MEMWATCH_MEMWATCH_H

#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The figures of the calling process in one space. Bytes are the requested ones. */
struct memwatch_totals {
  uint64_t live_bytes;
  uint64_t peak_bytes;
  uint64_t allocated_bytes;
  uint64_t freed_bytes;
  uint64_t allocations;
  uint64_t frees;
  uint64_t failures;
};

/* What the library exports. `size` is the caller's sizeof, so that the struct can grow. */
typedef int memwatch_read_totals_function(const char* space, struct memwatch_totals* totals,
                                          size_t size);
typedef int memwatch_print_report_function(void);
typedef int memwatch_mark_function(const char* name);

static inline int memwatch_find_function(const char* name, void* function) {
  void* address = dlsym((void*)0 /* RTLD_DEFAULT */, name);
  if (!address) (void)dlerror();
  memcpy(function, (const void*)&address, sizeof address);
  return address != (void*)0;
}

/* Fills in `totals` for a space ("heap", "mapped", "pinned", "managed", "cuda:0", "torch:0") and
 * returns 1. Zeroes it and returns 0 if the process is not watched or the space has another name.
 */
static inline int memwatch_get_totals(const char* space, struct memwatch_totals* totals) {
  memwatch_read_totals_function* function;
  memset(totals, 0, sizeof *totals);
  if (!memwatch_find_function("memwatch_read_totals", (void*)&function)) return 0;
  return function(space, totals, sizeof *totals);
}

/* Prints the summary of the run so far, and returns 1 once it is written. */
static inline int memwatch_report(void) {
  memwatch_print_report_function* function;
  if (!memwatch_find_function("memwatch_print_report", (void*)&function)) return 0;
  return function();
}

/* Ends the calling process's phase and starts one with this name, which is copied. A null or empty
 * name starts none. Reports give each phase's peak. Not for signal handlers. The library exports
 * this name too: ctypes.CDLL(None).memwatch_mark(b"epoch 1").
 */
static inline int memwatch_mark(const char* name) {
  memwatch_mark_function* function;
  if (!memwatch_find_function("memwatch_mark", (void*)&function)) return 0;
  return function(name);
}

#ifdef __cplusplus
}
#endif

#endif
