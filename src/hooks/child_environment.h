// The environment for a program that this process starts. It loses the library if the program
// could not load it, and regains the run's variable if only the library was passed on.
#pragma once

#include <cstddef>
#include <string_view>

#include "run/program_file.h"

namespace memwatch::hooks {

using Words = char* const*;

// At the start, since the program may empty its environment later.
void remember_run_variable();

// Allocates nothing, and is safe after vfork.
class ChildEnvironment {
 public:
  ChildEnvironment(const run::Program& program, Words given);

  [[nodiscard]] bool drops_library() const { return drops_library_; }
  // The room that `write` needs, or 0 if the given environment will do.
  [[nodiscard]] std::size_t bytes() const;
  Words write(void* memory) const;

 private:
  Words given_;
  std::size_t count_ = 0;
  const char* preload_ = nullptr;  // The whole entry.
  bool drops_library_ = false;
  bool adds_run_ = false;
};

}  // namespace memwatch::hooks
