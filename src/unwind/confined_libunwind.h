// LLVM's libunwind, kept from harming the program.
//
// The build renames its calls to the loader, to locks, to malloc, to stdio and to abort, and this
// file answers them. So it sees one module, and where it would block or give up, this jumps out.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include <libunwind.h>

#include "arch/frames.h"
#include "unwind/modules.h"

namespace memwatch::unwind {

struct Registers {
  std::uintptr_t instruction;
  std::array<std::uintptr_t, arch::kRegisterCount> general;  // By DWARF number.
};

// The unwind data of one code address.
class FrameDescription {
 public:
  // False when the module has none for that address.
  bool find(const Module& module, std::uintptr_t address);

  // The caller's registers, given these. Reads memory wherever they and the unwind data point.
  [[nodiscard]] std::optional<Registers> step(const Registers& registers) const;

 private:
  unw_cursor_t cursor_;
};

}  // namespace memwatch::unwind
