// Native code for the Python programs to call through ctypes, which releases the GIL.
#include <stdlib.h>

void* probe_allocate(size_t bytes) { return malloc(bytes); }

void probe_call(void (*callback)(void)) { callback(); }

void probe_churn_for_ever(void) {
  for (;;) free(malloc(64));
}
