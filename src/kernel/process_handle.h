// Learning that a process has ended, and how, without being its parent.
#pragma once

#include "base/system.h"
#include "model/end.h"

namespace memwatch::report {

// For a process with no descriptor to wait on.
bool has_ended(int pid);

class ProcessHandle {
 public:
  // Opens a pidfd, unless it is given one.
  explicit ProcessHandle(int pid, sys::Descriptor pidfd = sys::Descriptor());

  // Readable once the process has ended. -1 when it is already gone, or before Linux 5.3.
  [[nodiscard]] int descriptor() const { return pidfd_.get(); }

  // Call at once. Before Linux 6.15 only a zombie has a status, until its parent collects it.
  [[nodiscard]] End end() const;

 private:
  int pid_;
  sys::Descriptor pidfd_;
};

}  // namespace memwatch::report
