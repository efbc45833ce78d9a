#include "unwind/confined_libunwind.h"

#include <link.h>

#include <algorithm>

namespace memwatch::unwind {
namespace {

struct Confinement {
  std::array<void*, 5> jump_buffer;  // The size that __builtin_setjmp needs.
  const Module* module;              // Null while libunwind looks up addresses of no interest.
};

constinit thread_local Confinement* confinement = nullptr;

[[noreturn, gnu::noinline]] void jump_out() {
  __builtin_longjmp(confinement->jump_buffer.data(), 1);
}

// False if libunwind was jumped out of.
[[gnu::noinline]] bool run_confined(const auto& work) {
  Confinement state{};
  confinement = &state;
  const bool finished = __builtin_setjmp(state.jump_buffer.data()) == 0 && work();
  confinement = nullptr;
  return finished;
}

}  // namespace

bool FrameDescription::find(const Module& module, std::uintptr_t address) {
  return run_confined([&] {
    // Whichever word is the instruction pointer; step sets the others.
    unw_context_t context;
    std::ranges::fill(context.data, address);
    confinement->module = &module;
    unw_init_local(&cursor_, &context);
    unw_proc_info_t function{};
    return unw_get_proc_info(&cursor_, &function) == UNW_ESUCCESS;
  });
}

std::optional<Registers> FrameDescription::step(const Registers& registers) const {
  Registers caller{};
  const bool stepped = run_confined([&] {
    unw_cursor_t cursor = cursor_;
    for (int number = 0; number < arch::kRegisterCount; ++number) {
      unw_set_reg(&cursor, number, registers.general[number]);
    }
    // It reports the end of the stack, since it may not look up the caller.
    if (unw_step(&cursor) < 0) return false;
    unw_get_reg(&cursor, UNW_REG_IP, &caller.instruction);
    for (int number = 0; number < arch::kRegisterCount; ++number) {
      unw_get_reg(&cursor, number, &caller.general[number]);
    }
    return true;
  });
  return stepped ? std::optional(caller) : std::nullopt;
}

// The names are listed in src/meson.build. Unused arguments are left out.
extern "C" {

int confined_dl_iterate_phdr(int (*callback)(dl_phdr_info*, std::size_t, void*), void* argument) {
  const Module* module = confinement->module;
  if (module == nullptr) return 0;
  dl_phdr_info info{};
  info.dlpi_addr = module->bias;
  info.dlpi_name = "";
  info.dlpi_phdr = module->segments.data();
  info.dlpi_phnum = module->segments.size();
  return callback(&info, sizeof info, argument);
}

// libunwind takes this lock when the module's index lacks the address. It would go on to scan the
// whole section, which is slow and can run past its end.
int confined_pthread_rwlock_rdlock() {
  if (confinement->module != nullptr) jump_out();
  return 0;
}

int confined_pthread_rwlock_unlock() { return 0; }
void* confined_dlsym() { return nullptr; }

// libunwind's complaints about bad unwind data.
int confined_fprintf() { return 0; }
int confined_fprintf_chk() { return 0; }
int confined_fwrite() { return 0; }
int confined_fflush() { return 0; }

void confined_abort() { jump_out(); }
void confined_assert_fail() { jump_out(); }
void confined_dladdr() { jump_out(); }
void confined_free() { jump_out(); }
void confined_malloc() { jump_out(); }
void confined_pthread_rwlock_wrlock() { jump_out(); }

}  // extern "C"

}  // namespace memwatch::unwind
