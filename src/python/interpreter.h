// The CPython in this process, if there is one. It is found when its code first shows on a stack,
// so one that is embedded or loaded late needs nothing special. Survives fork.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>

#include "python/objects.h"
#include "unwind/modules.h"

namespace memwatch::python {

struct Interpreter {
  ledger::ModuleId module;
  std::array<char, 16> version;
  const Layout* layout;  // Null for a version or a build whose layout is unknown.
  Address code_type;
  Address evaluator;  // The native function that runs bytecode.
  std::size_t evaluator_bytes;
  void* (*thread_state)();
  int (*is_finalizing)();

  // The calling thread's. `top_frame` is 0 when it runs no Python code that may be read.
  struct Thread {
    Address top_frame;
    Address activation;
  };
  [[nodiscard]] Thread this_thread() const;
};

// Stored with release and followed after an acquire load, so no thread sees one half described.
extern constinit std::atomic<const Interpreter*> found_interpreter;

// Call with a module that is on the calling thread's stack. Quick after the first time.
void look_for_interpreter(const unwind::Modules& modules, ledger::ModuleId module);

}  // namespace memwatch::python
