// Checks of invariants, made in debug builds and in the unit tests.
#pragma once

#ifndef MEMWATCH_ASSERTIONS
#define MEMWATCH_ASSERTIONS 0
#endif

// Not assert, which allocates when it fails and is on in the default build. The condition must not
// read a ledger: the program may have written over that, and is never ended for it.
#define MEMWATCH_ASSERT(condition)         \
  (MEMWATCH_ASSERTIONS == 0 || (condition) \
       ? void()                            \
       : ::memwatch::fail_assertion(#condition, __FILE__, __LINE__))

namespace memwatch {

[[noreturn, gnu::cold]] void fail_assertion(const char* condition, const char* file, int line);

}  // namespace memwatch
